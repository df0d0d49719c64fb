"""A gate of the user's own, which a commit must pass. `false_done` holds claims to the same results."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.model.events import Commit
from handrail.model.guard import Guard, Results, Trial
from handrail.model.settings import Gate
from handrail.model.verdicts import Finding, GateResult, Notice
from handrail.model.views import Views


def check(event: Commit, gate: Gate, views: Views) -> Results:
    for result in (each for each in views.gates if each.name == gate.name):
        if result.status == "passed":
            yield from caveat(result)
        elif result.is_missing:
            yield Notice("unproven", f"gate {result.summary}, so this commit is not checked by it.")
        else:
            note = (
                "It saw only what is committed, not unstaged or untracked files." if result.status == "failed" else ""
            )
            yield objection(result, "a commit needs its gates to pass", note)


def objection(result: GateResult, occasion: str, note: str) -> Finding:
    if result.status == "slow":
        advice = f"Run `{result.command}` first: its pass is remembered. {note}"
    else:
        advice = f"Fix the cause, and not the gate. {note}"
    if result.status == "failed" and result.is_isolated:
        advice += " It ran in a copy, without ignored files, env files and secret variables."
    summary = f"{occasion}, but gate {result.name} {'is red' if result.status == 'failed' else 'has not passed yet'}"
    return Finding(summary, result.failing or (result.reason,), advice.strip(), output=result.output)


def caveat(result: GateResult) -> Iterator[Notice]:
    if result.proof != "proven":
        yield Notice("unproven", f"gate {result.summary}; see `handrail prove {result.name}`.")
    elif result.details:
        yield Notice("excused", f"gate {result.summary}.")


def trials(gate: Gate, views: Views) -> Iterator[Trial]:
    """None: a gate is proven on its planted defects, and not on events."""
    yield from ()


GUARD = Guard(
    name="gate",
    purpose="a command that must pass before a commit",
    events=(Commit,),
    settings=Gate,
    check=check,
    trials=trials,
    named=True,
)
