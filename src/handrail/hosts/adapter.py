"""What `init`, `uninstall`, `doctor` and `prove` need of a host."""

import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from handrail.hosts import HOSTS, adapter_for
from handrail.hosts.checks import Check, Status
from handrail.hosts.hookfile import Handler, Scope
from handrail.hosts.host import AgentHost
from handrail.model.events import Event
from handrail.model.record import Json
from handrail.model.verdicts import Verdict
from handrail.repo.changes import Change
from handrail.repo.files import read_json
from handrail.repo.project import Project

TIMEOUT_SECONDS = 30
STOP_TIMEOUT_SECONDS = 120  # gates run then


class Undelivered(Exception):
    """No hook took the event, or the hook did not run."""


class Unsupported(Exception):
    """The host has no such event or tool."""


@dataclass
class Wiring:
    """The handlers of ours that would really run."""

    handlers: dict[Scope, list[Handler]] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    is_bare: bool = False  # no settings mention handrail, and none are broken

    @property
    def all_handlers(self) -> list[Handler]:
        return [handler for handlers in self.handlers.values() for handler in handlers]

    def fail(self, message: str) -> None:
        self.checks.append(Check(Status.problem, message))


class Adapter(ABC):
    name: str
    title: str
    host: AgentHost
    turn_end: str  # its name for that event
    ticks = 1  # in a second of a handler's timeout

    @abstractmethod
    def settings_path(self, project: Project, scope: Scope) -> Path: ...

    @abstractmethod
    def install(self, project: Project, scope: Scope, policy: Json, *, sandboxed: bool = False) -> Iterator[Change]: ...

    @abstractmethod
    def uninstall(self, project: Project, scope: Scope) -> Iterator[Change]: ...

    @abstractmethod
    def read_wiring(self, project: Project) -> Wiring: ...

    @abstractmethod
    def is_whole(self, project: Project) -> bool:
        """Every event reaches a handler whose answer is handrail's own."""

    @abstractmethod
    def diagnose(self, project: Project, wiring: Wiring, policy: Json, last_event: float | None) -> Iterator[Check]: ...

    @abstractmethod
    def deliver(self, event: Event, wiring: Wiring, project: Project, env: dict[str, str]) -> Verdict:
        """Stand in for the host. Raises Undelivered or Unsupported."""

    def steps_left(self, project: Project, wiring: Wiring, policy: Json) -> Iterator[str]:
        """What the user must do for the hooks to take effect, such as trusting them. handrail never does that."""
        yield from ()

    def receipt_path(self, project: Project, scope: Scope) -> Path:
        """It holds what `init` added that cannot be recognised by its looks."""
        user = self.settings_path(project, scope).with_name("handrail")
        return (user if scope is Scope.user else Path(project.state_dir)) / f"installed-{self.name}-{scope}.json"

    def was_installed(self, project: Project) -> bool:
        return any(read_json(str(self.receipt_path(project, scope))) for scope in Scope)

    def seconds_at_turn_end(self, project: Project) -> float:
        handlers = (each for each in self.read_wiring(project).all_handlers if each.event == self.turn_end)
        given = (handler.fields.get("timeout") for handler in handlers)
        # Not every host's default has been verified, so a short one is assumed.
        return min((each / self.ticks for each in given if isinstance(each, int | float)), default=30)


def own_python() -> str:
    return f"{shlex.quote(sys.executable)} -I -m handrail"


def adapters_in_use(project: Project) -> list[Adapter]:
    """Those that are hooked, or were and have lost their hooks."""
    adapters = map(adapter_for, HOSTS)
    return [
        each
        for each in adapters
        if each.was_installed(project)
        or (wiring := each.read_wiring(project)).handlers
        or (each.name == HOSTS[0] and not wiring.is_bare)
    ]
