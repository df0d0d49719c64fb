"""The part of `handrail init` that turns the project's own checks into gates."""

import sys
from pathlib import Path

import typer

from handrail.commands.output import carry_out, say, show_output, working
from handrail.commands.prove import show_gate
from handrail.gates.detection import Found
from handrail.gates.isolation import HOW_TO_LET_IN
from handrail.gates.records import NOT_CHECKED
from handrail.model.checks import TESTS
from handrail.model.context import Context
from handrail.model.verdicts import WHOLE
from handrail.policy.compiler import compile_policy
from handrail.policy.starter import receipt_path
from handrail.prove.adoption import Attempt, adopt, missing_checks
from handrail.repo.changes import Change
from handrail.repo.files import fingerprint, read_text
from handrail.snapshots.status import Statuses
from handrail.text.wording import shortened


def offer_gates(context: Context, *, is_wanted: bool, may_ask: bool, dry_run: bool) -> None:
    """Nothing of the project's is run without the user's yes."""
    context = context.at(context.project.root)
    checks = missing_checks(context) if dry_run or Statuses(context).tops else []
    if checks:
        say()
    for found in checks:
        first, *others = found.candidates
        say(f"{found.name:<12} {first.run}  (from {first.source})", "found")
        for other in others:
            say(f"{'':<12} or else {other.run}", " ")
    if checks and not (is_wanted or dry_run) and may_ask and sys.stdin.isatty() and sys.stdout.isatty():
        is_wanted = typer.confirm('Try these in a copy of the project, and check "done" with them?', default=True)
    for found in checks if is_wanted and not dry_run else ():
        context = _add(found, context)
    if not context.policy.gates_at("done") and not (checks and is_wanted and dry_run):
        say(NOT_CHECKED, "warning")
    elif checks and not is_wanted:
        say("`handrail init --detect` tries these, and adds them as gates", "note")


def _add(found: Found, context: Context) -> Context:
    project = context.project
    old = read_text(project.policy_file) or ""
    with working(f"Trying {found.name}") as progress:
        attempt = adopt(found, context, old, progress)
    if not attempt.policy:
        say(f"{found.name:<12} `{attempt.run}` is no gate, since {attempt.proof.reason}", "left out")
        show_output(attempt.proof.output[-8:])
        return context
    show_gate("gate", attempt.proof)
    _say_what_fails(found, attempt)
    if read_text(project.policy_file) != old:
        say(f"{project.policy_file} changed meanwhile, so gate {found.name} was not added; run this again", "warning")
        return context
    policy = compile_policy(attempt.policy, project.policy_file, project)[1]
    gate = policy.gate[found.name]
    guarded = f'"done" and commits to {gate.branches[0]}' if "commit" in gate.when else '"done"'
    changes = [
        Change(Path(project.policy_file), attempt.policy, (f"gate {found.name} (`{gate.run}`) guards {guarded}",))
    ]
    if read_text(str(receipt_path(project))) == str(fingerprint(old)):  # it is still `init`'s own, for `uninstall`
        changes.append(Change(receipt_path(project), str(fingerprint(attempt.policy)), private=True))
    carry_out(changes, project, dry_run=False)
    return context.replace(policy=policy)


def _say_what_fails(found: Found, attempt: Attempt) -> None:
    failures = attempt.clean.failures if attempt.clean else []
    if failures and failures != [WHOLE]:
        say(f"  failing already, which will not block: {', '.join(shortened(failures, 3))}", " ")
        if found.kind == TESTS:
            say(f"  If they need env files or secret variables, {HOW_TO_LET_IN}.", " ")
