"""What came of proving a guard."""

from dataclasses import dataclass

from handrail.model.events import Event
from handrail.model.verdicts import Verdict, action_for


@dataclass(frozen=True)
class TrialResult:
    name: str
    violation: bool  # False for a near miss
    fault: str | None


@dataclass(frozen=True)
class Proof:
    name: str
    mode: str
    status: str  # proven, dead or off
    trials: list[TrialResult]
    host: str


def fault_in(verdict: Verdict, event: Event, guard: str, mode: str, *, fires: bool) -> str | None:
    spoke = f"[handrail: {guard}]" in verdict.message
    if errors := [notice for notice in verdict.notices if "internal error" in notice]:
        return errors[0]
    if not fires:
        return "it was wrongly caught" if spoke else None
    if not spoke:
        return "it was let through"
    expected = action_for(mode, event)
    return None if verdict.action >= expected else f"the hook did not {expected.name.lower()}"


def fault_in_masking(verdict: Verdict, value: str) -> str | None:
    return None if verdict.output and value not in verdict.output else "the model would have seen it"


def proof_of(name: str, mode: str, results: list[TrialResult], host: str) -> Proof:
    return Proof(name, mode, "dead" if any(result.fault for result in results) else "proven", results, host)
