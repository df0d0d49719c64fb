"""What came of proving a guard or a gate."""

from dataclasses import dataclass, field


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


@dataclass(frozen=True)
class DefectProof:
    name: str
    status: str
    reason: str
    output: tuple[str, ...] = ()


@dataclass(frozen=True)
class GateProof:
    name: str
    status: str
    reason: str = ""  # where no single defect is the cause
    output: tuple[str, ...] = ()
    defects: list[DefectProof] = field(default_factory=list)


def proof_of(name: str, mode: str, results: list[TrialResult], host: str) -> Proof:
    return Proof(name, mode, "dead" if any(result.fault for result in results) else "proven", results, host)
