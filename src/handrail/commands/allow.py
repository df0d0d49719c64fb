"""`handrail allow`"""

import os
from typing import Annotated

import typer

from handrail.commands.options import open_context
from handrail.commands.output import pick, say
from handrail.model.context import Context
from handrail.model.events import Origin
from handrail.model.settings import Pattern
from handrail.model.verdicts import Entry, UserError
from handrail.repo import patterns
from handrail.store.database import Store, StoreError
from handrail.store.waivers import Waiver, add_waiver
from handrail.text import units
from handrail.text.wording import printable


def allow(
    guard: Annotated[str, typer.Argument(metavar="GUARD", help="A guard, or one of your rules or gates.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why; this goes into the log.")],
    path: Annotated[str | None, typer.Argument(metavar="[PATH]", help="Only this file, folder or pattern.")] = None,
    duration: Annotated[str, typer.Option("--for", metavar="TIME", help="How long it lasts.")] = "30m",
) -> None:
    """Waive a guard for a while. This is for a person to run."""
    context = open_context()
    project, now = context.project, context.now()
    names = pick([guard], list(context.policy.guards), "guard")
    name = guard if guard in names else names[0]
    seconds = units.quantity(duration, units.SECONDS)
    if not seconds:
        raise UserError(f"--for takes a duration such as 30m or 2h, not {duration!r}.")
    if not reason.strip():
        raise UserError("--reason must say why.")
    pattern = None if path is None else _pattern(path, context)
    where = f" on {path}" if path else ""
    summary = printable(f"{name} is waived{where} for {units.duration(seconds)}: {reason}")
    try:
        Store(project.state_dir).log_now(Entry.of(now, Origin(), "waiver", name, summary))
    except StoreError as error:
        raise UserError(f"the waiver could not be logged, so none was given: {error}") from None
    add_waiver(context, Waiver(name, pattern, now + seconds, printable(reason)))
    say(summary)


def _pattern(path: str, context: Context) -> Pattern:
    absolute = patterns.resolve_folders(context.env.locate(path))
    in_home = os.path.relpath(absolute, os.path.realpath(context.env.home))
    relative = context.project.relative(absolute)
    if relative is None and in_home.startswith(".."):
        raise UserError(f"{path} is outside the project and your home folder.")
    text = f"~/{in_home}" if relative is None else f"/{relative or '**'}"
    return patterns.compile_pattern(text.replace("[", "\\[") if os.path.lexists(absolute) else text)
