"""Several agents on one build: each in its own worktree, with a supervisor that believes only what it has run."""

from collections.abc import Callable
from dataclasses import dataclass

from handrail.model.record import Json
from handrail.repo.project import Project


@dataclass(frozen=True)
class Plan:
    """The policy and the tasks as they were when the run began. Nothing that an agent does can change them."""

    project: Project
    policy: Json
    tasks: dict[str, Json]
    tell: Callable[[str, str], None]  # a text and its label, for the person who watches

    @property
    def settings(self) -> Json:
        settings: Json = self.policy["crew"]
        return settings

    @property
    def reviewers(self) -> list[str]:
        return [name for name, role in self.policy["role"].items() if role["reviews"]]

    @property
    def workers(self) -> list[str]:
        return [name for name in self.policy["role"] if any(task["role"] == name for task in self.tasks.values())]

    def slot(self, role: str) -> int:
        """From 1. The supervisor's checks have 0."""
        return list(self.policy["role"]).index(role) + 1


class Halt(Exception):
    """The run cannot go on, through no fault of any task."""
