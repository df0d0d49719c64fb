"""`handrail check`"""

from typing import Annotated

import typer

from handrail.commands.gate import as_object, run_gates
from handrail.commands.options import AsJson, open_context
from handrail.commands.output import print_json, say, show_ruling
from handrail.gates.baseline import Baseline
from handrail.gates.tree import Tree
from handrail.hosts.git.history import commit_event
from handrail.model.context import Context
from handrail.model.events import Origin
from handrail.model.verdicts import Action, UserError
from handrail.repo.project import POLICY_FILE
from handrail.service.pipeline import decide, dry_request
from handrail.text.units import count


def check(
    span: Annotated[str, typer.Argument(metavar="BASE..HEAD", help="The commits to check. HEAD may be left out.")],
    as_json: AsJson = False,
) -> int:
    """Check a range of commits as the commit boundary would. It needs no hooks, so it suits CI."""
    context = open_context()
    project, git = context.project, context.git()
    base, head = read_range(context, span)
    event, commits = commit_event(git, Origin(cwd=context.top), head, base)
    verdict = decide(dry_request(event, context))
    if verdict.errors:
        raise UserError(f"internal error: {verdict.errors[0]}")
    for ruling in () if as_json else verdict.rulings:
        show_ruling(ruling.guard, ruling.action.name.lower(), ruling.message)
    names = [gate.name for gate in context.policy.gates_at("commit")] if commits else []
    gates = run_gates(names, Tree(context, head), Baseline((fork_point(context, base, head),)), quietly=as_json)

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


def read_range(context: Context, span: str) -> tuple[str, str]:
    """Its base and its head. Raises UserError."""
    git = context.git()
    if not context.project.git_dir:
        raise UserError(f"{context.project.root} is not a git repository.")
    first, _, last = span.replace("...", "..").partition("..")
    base, head = git.require_commit(first or "HEAD"), git.require_commit(last or "HEAD")
    if git.line("rev-parse", "--is-shallow-repository") == "true" and not git.succeeds("merge-base", base, head):
        raise UserError(f"this clone is too shallow to hold {span}; fetch more of it (`fetch-depth: 0` on GitHub).")
    return base, head


def fork_point(context: Context, base: str, head: str) -> Tree:
    """What the work began with. The base may have moved on since."""
    return Tree(context, context.git().line("merge-base", base, head) or base)
