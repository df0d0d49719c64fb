"""`handrail uninstall`"""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from handrail.changes import Change
from handrail.commands.output import Directory, DryRun, carry_out, say
from handrail.files import fingerprint, read_text
from handrail.hosts.claude import install
from handrail.hosts.claude.health import read_wiring
from handrail.hosts.claude.settings import Scope
from handrail.hosts.git import install as git
from handrail.policy.starter import receipt_path
from handrail.project import Project, find_project


def uninstall(
    directory: Directory = Path(),
    scope: Annotated[Scope | None, typer.Option(help="Only this scope.", show_default="local and project")] = None,
    dry_run: DryRun = False,
) -> None:
    """Remove what `init` added. A policy that you edited or committed stays, and so does all state."""
    project = find_project(str(directory))
    scopes = [scope] if scope else [Scope.local, Scope.project]
    changes = [change for scope in scopes for change in install.uninstall(project, scope)]
    remaining = set(read_wiring(project).handlers) - set(scopes)
    if not remaining:
        changes += _untouched_policy(project)
    changed = carry_out(changes, project, dry_run=dry_run)
    changed |= carry_out(() if remaining else git.uninstall(project), project, dry_run=dry_run)
    if not changed:
        say("There was nothing to remove.")
    for scope in sorted(remaining):
        say(f"Hooks remain in {scope.path(project)}; `handrail uninstall --scope {scope}` removes them.")


def _untouched_policy(project: Project) -> Iterator[Change]:
    if read_text(str(receipt_path(project))) != str(fingerprint(read_text(project.policy_file) or "")):
        return
    tracked = ["git", "ls-files", "--error-unmatch", project.policy_file]
    if not project.git_dir or subprocess.run(tracked, cwd=project.root, capture_output=True).returncode:
        yield Change(Path(project.policy_file), None, ("it was still as `init` wrote it",))
        yield Change(receipt_path(project), None, private=True)
