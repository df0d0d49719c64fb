"""Run the gates that an event must pass."""

from __future__ import annotations

from collections.abc import Callable

from handrail.model.context import Context
from handrail.model.events import Commit, TurnEnd
from handrail.model.verdicts import GateResult, Turn


def run_due_gates(
    event: Commit | TurnEnd,
    turn: Turn,
    context: Context,
    seconds: Callable[[], float],
    is_waived: Callable[[str, str | None], bool],
) -> tuple[GateResult, ...]:
    """At a claim, all that guard "done". After any other change to their inputs, the quick ones."""
    policy, is_commit = context.policy, isinstance(event, Commit)
    at_done = [gate.name for gate in policy.gates_at("done")] if policy.is_on("false_done") else []
    due = event.gates if isinstance(event, Commit) else at_done
    is_needed = not isinstance(event, TurnEnd) or (bool(due) and _is_claim(event.message))
    names = [name for name in due if not is_waived(f"gate.{name}", None)] if is_needed or turn.changed else []
    if not names:
        return ()
    from functools import cache

    from handrail.gates.baseline import session_baseline
    from handrail.gates.records import is_touched
    from handrail.gates.runner import Runner
    from handrail.gates.tree import Tree

    tree = Tree(context, event.tip if isinstance(event, Commit) else None)
    baseline = cache(lambda: session_baseline(context, event.origin.session, for_commit=is_commit))
    names = [name for name in names if is_needed or is_touched(policy.gate[name], tree, turn.changed)]
    with Runner(tree, event.origin, seconds(), baseline) as runner:
        return tuple(runner.run(name, only_if_quick=not is_needed) for name in names)


def _is_claim(message: str) -> bool:
    from handrail.text.messages import read_message

    return read_message(message).is_claim
