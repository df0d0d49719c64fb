"""`handrail init`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from handrail.commands.hosts import Host, Hosts, chosen
from handrail.commands.output import Directory, DryRun, carry_out, say
from handrail.commands.prove import run_proofs
from handrail.guards import BUILT_IN
from handrail.hosts.git import install as git
from handrail.hosts.hookfile import Scope
from handrail.model.verdicts import UserError
from handrail.policy import adopt_policy, read_policy
from handrail.policy.compiler import compile_policy
from handrail.policy.starter import receipt_path, starter, with_only
from handrail.prove.guards import guard_names
from handrail.repo.changes import Change
from handrail.repo.files import fingerprint, read_text
from handrail.repo.project import Project, find_project


def init(
    directory: Directory = Path(),
    only: Annotated[str | None, typer.Option(metavar="A,B", help="Switch these guards on and the others off.")] = None,
    scope: Annotated[
        Scope, typer.Option(help="Install for you here, for the whole team, or for all your projects.")
    ] = Scope.local,
    sandbox: Annotated[
        bool, typer.Option("--sandbox", help="Also have Claude Code's sandbox keep scripts out of protected paths.")
    ] = False,
    host: Hosts = None,
    dry_run: DryRun = False,
) -> int:
    """Guard a project: write a policy, install the hooks, and prove that they work."""
    project = find_project(str(directory))
    read_policy(project)
    old = read_text(project.policy_file) if Path(project.policy_file).exists() else None
    text = starter(Path(project.root)) if old is None else old
    if only is not None:
        text = with_only(text, _guards(only))
    _, policy = compile_policy(text, project.policy_file)
    adapters, changed = chosen(project, host or [Host("claude")]), False
    if sandbox and all(adapter.name != "claude" for adapter in adapters):
        raise UserError("--sandbox sets up Claude Code's sandbox, so it needs --host claude.")
    try:
        for adapter in adapters:
            list(adapter.install(project, scope, policy, sandboxed=sandbox))
    except UserError as error:
        raise UserError(f"{error} Nothing was changed.") from None
    for adapter in adapters:  # each is planned again in its turn, since all of them edit git's exclude file
        changed |= carry_out(adapter.install(project, scope, policy, sandboxed=sandbox), project, dry_run=dry_run)
    changed |= carry_out(_policy_changes(project, old, text), project, dry_run=dry_run)
    changed |= carry_out(git.install(project) if git.is_wanted(policy) else (), project, dry_run=dry_run)
    if not changed:
        say("The policy and the hooks are in place already.")
    if dry_run:
        return 0
    adopt_policy(project)
    say()
    notes = ["gates can be slow, so `handrail prove` is left to try them"] * bool(policy["gate"])
    return run_proofs(project, policy, adapters, guard_names(project, policy), {}, notes)


def _guards(only: str) -> list[str]:
    names = only.replace(",", " ").replace("-", "_").split()
    if not names or not set(names) <= set(BUILT_IN):
        raise UserError(f"--only takes names of guards ({', '.join(BUILT_IN)}), not {only!r}.")
    return names


def _policy_changes(project: Project, old: str | None, text: str) -> Iterator[Change]:
    if old is None:
        yield Change(receipt_path(project), str(fingerprint(text)), private=True)
        yield Change(Path(project.policy_file), text, ("the policy: read it, adjust it, commit it",))
    elif text != old.removeprefix("\ufeff") and text != old:
        yield Change(Path(project.policy_file), text, ("the guards' modes now follow --only",))
