"""`handrail restore`"""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from handrail.commands.output import DryRun, say
from handrail.model.verdicts import UserError
from handrail.repo import patterns
from handrail.repo.project import find_project
from handrail.watch.ledger import Ledger, watched_worktrees


def restore(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Only these files or folders.")
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Put back the protected files that an agent changed. What they displace is kept."""
    project = find_project(".")
    wanted = [patterns.resolve_folders(os.path.abspath(path)) for path in paths or ()]
    top = project.top_of(".")
    found = False
    if top in watched_worktrees(project.state_dir):
        with closing(Ledger(project.state_dir, top)) as ledger:
            for path in [path for path in ledger.pending if not wanted or any(map(Path(path).is_relative_to, wanted))]:
                found = True
                name, keep_at = project.display(path), ledger.backups.place_for(path, project.relative(path))
                if dry_run:
                    say(f"would restore {name}")
                    continue
                verb = "restored" if ledger.pending[path] else "removed"
                ledger.restore(path, ledger.pending[path], keep_at)
                say(name + f"; the displaced version is kept at {keep_at}" * os.path.lexists(keep_at), verb)
    if wanted and not found:
        raise UserError(f"no agent's change to {', '.join(map(str, paths or ()))} is on record.")
    if not found:
        say("There is nothing to restore.")
