"""What a host's settings make of handrail's hooks, and what is reported about that."""

from dataclasses import dataclass, field
from enum import StrEnum

from handrail.hosts.hookfile import Handler, Scope
from handrail.model.host import Host
from handrail.model.record import Json


class Status(StrEnum):
    ok = "ok"
    warning = "warning"
    problem = "problem"


@dataclass(frozen=True)
class Check:
    status: Status
    message: str


@dataclass
class Wiring:
    """The handlers of ours that would really run."""

    host: Host
    settings: dict[Scope, Json] = field(default_factory=dict)  # in order of precedence
    handlers: dict[Scope, list[Handler]] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)  # that the settings give to hooks
    checks: list[Check] = field(default_factory=list)
    is_bare: bool = False  # no settings mention handrail, and none are broken

    @property
    def all_handlers(self) -> list[Handler]:
        return [handler for handlers in self.handlers.values() for handler in handlers]

    def fail(self, message: str) -> None:
        self.checks.append(Check(Status.problem, message))

    def seconds_at_turn_end(self) -> float:
        given = (each.fields.get("timeout") for each in self.all_handlers if each.event == self.host.turn_end)
        # Not every host's default has been verified, so a short one is assumed.
        return min((each / self.host.ticks for each in given if isinstance(each, int | float)), default=30)
