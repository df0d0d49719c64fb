"""What came of proving a gate."""

from dataclasses import dataclass, field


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
