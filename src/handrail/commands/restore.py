"""`handrail restore`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from handrail.commands.options import DryRun, open_without_policy
from handrail.commands.output import say
from handrail.model.context import Context
from handrail.model.verdicts import UserError
from handrail.repo import patterns
from handrail.watch.backups import Backups
from handrail.watch.ledger import Ledger, watch_lock

_LOCK_SECONDS = 30


def restore(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Only these files or folders.")
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Put back the protected files that an agent changed. What they displace is kept."""
    context = open_without_policy()
    wanted = [patterns.resolve_folders(context.env.locate(path)) for path in paths or ()]
    found = os.path.isdir(os.path.join(context.project.state_dir, "watch")) and _restore(context, wanted, dry_run)
    if wanted and not found:
        raise UserError(f"no agent's change to {', '.join(map(str, paths or ()))} is on record.")
    if not found:
        say("There is nothing to restore.")


def _restore(context: Context, wanted: list[str], dry_run: bool) -> bool:
    """Whether there was anything to restore."""
    project = context.project
    with watch_lock(project, _LOCK_SECONDS):
        ledger = Ledger(project, context.env, context.top, Backups(project.state_dir, context.now()))
        ledger.is_behind = False  # nothing is looked at here, so the mark of that must stay
        pending = [path for path in ledger.pending if not wanted or any(map(Path(path).is_relative_to, wanted))]
        for path in pending:
            name, keep_at = project.display(path), ledger.backups.place_for(path, project.relative(path))
            if dry_run:
                say(f"would restore {name}")
                continue
            verb = "restored" if ledger.pending[path] else "removed"
            try:
                ledger.restore(path, ledger.pending[path], keep_at)
            finally:
                ledger.save()
            say(f"{name}; the displaced version is kept at {keep_at}" if os.path.lexists(keep_at) else name, verb)
    return bool(pending)
