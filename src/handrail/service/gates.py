"""Run the gates that an event must pass."""

from __future__ import annotations

from collections.abc import Callable

from handrail.model.context import Context
from handrail.model.events import Commit, TurnEnd
from handrail.model.settings import Policy
from handrail.model.verdicts import GateResult


def run_due_gates(
    event: Commit | TurnEnd,
    context: Context,
    seconds: Callable[[], float],
    is_waived: Callable[[str, str | None], bool],
) -> tuple[GateResult, ...]:
    due = event.gates if isinstance(event, Commit) else _due_at_claim(event.message, context.policy)
    names = [name for name in due if not is_waived(f"gate.{name}", None)]
    if not names:
        return ()
    from handrail.gates.runner import Runner
    from handrail.gates.tree import Tree

    tree = Tree(context, event.tip if isinstance(event, Commit) else None)
    with Runner(tree, event.origin, seconds()) as runner:
        return tuple(map(runner.run, names))


def _due_at_claim(message: str, policy: Policy) -> tuple[str, ...]:
    names = tuple(gate.name for gate in policy.gates_at("done"))
    if not (names and policy.is_on("false_done")):
        return ()
    from handrail.text.claims import claims_completion

    return names if claims_completion(message) else ()
