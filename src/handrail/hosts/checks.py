"""What a host reports about its own health."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    ok = "ok"
    warning = "warning"
    problem = "problem"


@dataclass(frozen=True)
class Check:
    status: Status
    message: str
