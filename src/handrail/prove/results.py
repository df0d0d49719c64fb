"""What came of proving a guard."""

from dataclasses import dataclass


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


def proof_of(name: str, mode: str, results: list[TrialResult], host: str) -> Proof:
    return Proof(name, mode, "dead" if any(result.fault for result in results) else "proven", results, host)
