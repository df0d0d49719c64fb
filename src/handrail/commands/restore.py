"""`handrail restore`"""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from handrail.commands.options import DryRun, open_without_policy
from handrail.commands.output import say
from handrail.model.context import Context
from handrail.model.verdicts import UserError
from handrail.repo import patterns
from handrail.service.ledger import open_ledger
from handrail.watch.ledger import Ledger
from handrail.watch.live import live_among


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
    with open_ledger(context) as ledger:
        pending = [path for path in ledger.pending if not wanted or any(map(Path(path).is_relative_to, wanted))]
        live = live_among(pending)
        for path in pending:
            name, keep_at = project.display(path), ledger.backups.place_for(path, project.relative(path))
            if path in live and os.path.lexists(path):
                say(f"{name}: a program may be writing it; stop that first", "kept")
            elif doubt := not wanted and _doubt(path, ledger, context):
                say(f"{name}: {doubt}; `handrail restore {shlex.quote(name)}` puts it back all the same", "kept")
            elif dry_run:
                say(f"would restore {name}")
            else:
                verb = "restored" if ledger.pending[path] else "removed"
                try:
                    ledger.restore(path, ledger.pending[path], keep_at)
                finally:
                    ledger.save()
                say(f"{name}; the displaced version is kept at {keep_at}" if os.path.lexists(keep_at) else name, verb)
    return bool(pending)


def _doubt(path: str, ledger: Ledger, context: Context) -> str:
    """Why a file is put back only if it is named."""
    blame, git, session = ledger.blame.get(path), context.git(), context.agent_session()
    if blame and not blame.certain:
        return "a person may have made this change"
    if blame and session and blame.session != session:
        return "it was changed in another session"
    is_committed = git.paths("ls-files", "--", path) and git.succeeds("diff", "--quiet", "HEAD", "--", path)
    return "the change has been committed" if is_committed and ledger.pending[path] else ""
