"""`handrail uninstall`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from handrail.commands.hosts import Hosts
from handrail.commands.output import Directory, DryRun, carry_out, say
from handrail.hosts import HOSTS, adapter_for
from handrail.hosts.git import install as git
from handrail.hosts.hookfile import Scope
from handrail.policy.starter import receipt_path
from handrail.repo.changes import Change
from handrail.repo.files import fingerprint, read_text
from handrail.repo.git import ask_git
from handrail.repo.project import Project, find_project


def uninstall(
    directory: Directory = Path(),
    scope: Annotated[Scope | None, typer.Option(help="Only this scope.", show_default="local and project")] = None,
    host: Hosts = None,
    dry_run: DryRun = False,
) -> None:
    """Remove what `init` added. A policy that you edited or committed stays, and so does all state."""
    project = find_project(str(directory))
    scopes = [scope] if scope else [Scope.local, Scope.project]
    adapters, changed = [adapter_for(name) for name in HOSTS], False
    # By file, since a host's local and project scopes may share one.
    going = {
        each.settings_path(project, it): (each, it)
        for each in adapters
        for it in scopes
        if each.name in (host or HOSTS)
    }
    hooked = {
        each.settings_path(project, it): (each, it) for each in adapters for it in each.read_wiring(project).handlers
    }
    remaining = {path: hooked[path] for path in hooked if path not in going}
    for adapter, place in going.values():
        list(adapter.uninstall(project, place))  # a file that cannot be read stops all of it
    for adapter, place in going.values():
        changed |= carry_out(adapter.uninstall(project, place), project, dry_run=dry_run)
    changed |= carry_out(() if remaining else _untouched_policy(project), project, dry_run=dry_run)
    changed |= carry_out(() if remaining else git.uninstall(project), project, dry_run=dry_run)
    if not changed:
        say("There was nothing to remove.")
    for path, (adapter, place) in remaining.items():
        say(f"Hooks remain in {path}; `handrail uninstall --scope {place} --host {adapter.name}` removes them.")


def _untouched_policy(project: Project) -> Iterator[Change]:
    if read_text(str(receipt_path(project))) != str(fingerprint(read_text(project.policy_file) or "")):
        return
    if not (project.git_dir and ask_git(project.root, "ls-files", project.policy_file)):
        yield Change(Path(project.policy_file), None, ("it was still as `init` wrote it",))
        yield Change(receipt_path(project), None, private=True)
