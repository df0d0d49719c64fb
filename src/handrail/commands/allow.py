"""`handrail allow`"""

import os
import time
from typing import Annotated, Any

import typer

from handrail.commands.output import pick, say
from handrail.guards import configured
from handrail.model.events import Origin
from handrail.model.verdicts import UserError
from handrail.policy import read_policy
from handrail.repo import patterns
from handrail.repo.project import Project, find_project
from handrail.store import Store, StoreError, waivers
from handrail.text import units
from handrail.text.wording import printable


def allow(
    guard: Annotated[str, typer.Argument(metavar="GUARD", help="A guard, or one of your rules or gates.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why; this goes into the log.")],
    path: Annotated[str | None, typer.Argument(metavar="[PATH]", help="Only this file, folder or pattern.")] = None,
    duration: Annotated[str, typer.Option("--for", metavar="TIME", help="How long it lasts.")] = "30m",
) -> None:
    """Waive a guard for a while. This is for a person to run."""
    project, now = find_project("."), time.time()
    names = pick([guard], [name for name, _, _ in configured(read_policy(project))], "guard")
    name = guard if guard in names else names[0]
    if not (seconds := units.quantity(duration, units.SECONDS)):
        raise UserError(f"--for takes a duration such as 30m or 2h, not {duration!r}.")
    if not reason.strip():
        raise UserError("--reason must say why.")
    pattern = None if path is None else _pattern(path, project)
    summary = printable(f"{name} is waived{f' on {path}' * bool(path)} for {units.duration(seconds)}: {reason}")
    try:
        Store(project.state_dir).log_now(Origin(), "waiver", name, summary)
    except StoreError as error:
        raise UserError(f"the waiver could not be logged, so none was given: {error}") from None
    waivers.add(project, {"guard": name, "path": pattern, "until": now + seconds, "reason": printable(reason)}, now)
    say(summary)


def _pattern(path: str, project: Project) -> dict[str, Any]:
    absolute = patterns.resolve_folders(os.path.abspath(os.path.expanduser(path)))
    in_home = os.path.relpath(absolute, os.path.realpath(os.path.expanduser("~")))
    relative = project.relative(absolute)
    if relative is None and in_home.startswith(".."):
        raise UserError(f"{path} is outside the project and your home folder.")
    text = f"~/{in_home}" if relative is None else f"/{relative or '**'}"
    return patterns.compile_pattern(text.replace("[", "\\[") if os.path.lexists(absolute) else text)
