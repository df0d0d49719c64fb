"""Show that each control can fail, by planting what it is there to catch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrialResult:
    name: str
    violation: bool  # False for a near miss
    fault: str | None
