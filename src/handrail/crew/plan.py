"""What a run of a crew is to do."""

from collections.abc import Callable
from dataclasses import dataclass

from handrail.hosts.adapter import Adapter
from handrail.hosts.registry import adapter_for
from handrail.model.context import Context
from handrail.model.settings import CrewSettings, Role
from handrail.model.tasks import TaskFile
from handrail.repo.ownership import Boundaries, Ownership


@dataclass(frozen=True)
class Plan:
    """The policy and the tasks as they were when the run began. Nothing that an agent does can change them."""

    context: Context  # at the main checkout
    tasks: dict[str, TaskFile]
    tell: Callable[[str, str], None]  # a text and its label, for the person who watches

    @property
    def settings(self) -> CrewSettings:
        return self.context.policy.crew

    @property
    def roles(self) -> dict[str, Role]:
        return self.context.policy.role

    @property
    def reviewers(self) -> list[str]:
        return [name for name, role in self.roles.items() if role.reviews]

    @property
    def workers(self) -> list[str]:
        return [name for name in self.roles if any(task.role == name for task in self.tasks.values())]

    @property
    def ownership(self) -> Ownership:
        return Ownership(
            self.context.policy.settings("boundary", Boundaries), self.tasks.values(), self.context.project
        )

    @property
    def adapter(self) -> Adapter:
        """Of the host that is run where the policy names no `agent`."""
        return next(adapter for host in self.context.hosts() for adapter in [adapter_for(host.name)] if adapter.program)

    def slot(self, role: str) -> int:
        """From 1. The supervisor's checks have 0."""
        return list(self.roles).index(role) + 1


class Halt(Exception):
    """The run cannot go on, through no fault of any task."""
