"""A gate of the user's own, which a commit must pass. `false_done` holds claims to the same results."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.model.events import Event
from handrail.model.record import Json
from handrail.model.verdicts import Finding, GateResult, Notice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards import Results, Trial
    from handrail.guards.world import World


def check(event: Event, settings: Json, world: World) -> Results:
    if result := world.gates.get(settings["name"]):
        if result.status == "passed":
            yield from caveat(result)
        else:
            note = "It saw only what is committed, not unstaged or untracked files." * (result.status == "failed")
            yield objection(result, "a commit needs its gates to pass", note)


def objection(result: GateResult, occasion: str, note: str) -> Finding:
    if result.status == "slow":
        advice = f"Run `{result.command}` first: its pass is remembered. {note}"
    else:
        advice = f"Fix the cause, and not the gate. {note}"
    summary = f"{occasion}, but gate {result.name} {'is red' if result.status == 'failed' else 'has not passed yet'}"
    return Finding(summary, (result.reason,), advice.strip(), output=result.output)


def caveat(result: GateResult) -> Iterator[Notice]:
    if result.proof != "proven":
        yield Notice("unproven", f"gate {result.summary}; see `handrail prove {result.name}`.")


def trials(settings: Json, world: World) -> Iterator[Trial]:
    """None: a gate is proven on its planted defects, and not on events."""
    yield from ()
