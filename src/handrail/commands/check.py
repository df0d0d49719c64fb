"""`handrail check`"""

from typing import Annotated

import typer

from handrail.commands.gate import as_object, run_gates
from handrail.commands.output import AsJson, print_json, say, show_ruling
from handrail.engine import judge
from handrail.gates.tree import Tree
from handrail.hosts.git.history import changes_in
from handrail.live.disk import DiskWorld, Host
from handrail.model.events import Commit, Origin
from handrail.model.verdicts import Action, UserError
from handrail.policy import read_policy
from handrail.repo.git import ask_git, resolve_commit, run_git
from handrail.repo.project import POLICY_FILE, find_project
from handrail.text.units import count


def check(
    span: Annotated[str, typer.Argument(metavar="BASE..HEAD", help="The commits to check. HEAD may be left out.")],
    as_json: AsJson = False,
) -> int:
    """Check a range of commits as the commit boundary would. It needs no hooks, so it suits CI."""
    project = find_project(".")
    if not project.git_dir:
        raise UserError(f"{project.root} is not a git repository.")
    policy, top = read_policy(project), project.top_of(".")
    first, _, last = span.replace("...", "..").partition("..")
    base, head = resolve_commit(top, first or "HEAD"), resolve_commit(top, last or "HEAD")
    if ask_git(top, "rev-parse", "--is-shallow-repository") == "true\n" and not ask_git(top, "merge-base", base, head):
        raise UserError(f"this clone is too shallow to hold {span}; fetch more of it (`fetch-depth: 0` on GitHub).")
    commits = run_git(top, "rev-list", "--reverse", "--topo-order", head, f"^{base}").split()

    event = Commit(Origin(cwd=top), head, *changes_in(top, commits))
    verdict, errors = judge(event, policy, DiskWorld(project, policy, Host(), top))
    if errors:
        raise UserError(f"internal error: {errors[0]}")
    for ruling in () if as_json else verdict.rulings:
        show_ruling(ruling.guard, ruling.action.name.lower(), ruling.message)
    names = [name for name, gate in policy["gate"].items() if "commit" in gate["when"] and commits]
    gates = run_gates(names, Tree(project, top, head), policy, quietly=as_json)

    ok = bool(commits) and verdict.action < Action.ASK and all(result.status == "passed" for result in gates)
    changes_policy = any(project.relative(change.path) == POLICY_FILE for change in event.changes)
    if as_json:
        findings = [
            {"guard": each.guard, "verdict": each.action.name.lower(), "message": each.message}
            for each in verdict.rulings
        ]
        examined = {"commits": len(commits), "files": len(event.changes)}
        print_json({"ok": ok, "examined": examined, "findings": findings, "gates": list(map(as_object, gates))})
    elif commits:
        if changes_policy:
            say(f"these commits change {POLICY_FILE}, and are judged by the one that is checked out", "warning")
        say(f"Checked {count(len(commits), 'commit')} and {count(len(event.changes), 'file')}.")
    else:
        say(f"{span} holds no commit, so nothing was checked", "problem")
    return 0 if ok else 1
