"""Everything that a guard can learn beyond its event."""

from __future__ import annotations

from handrail.model.events import Event, FileChange, Origin, Task
from handrail.model.record import Json
from handrail.model.verdicts import Finding, GateResult, Observed, Remember
from handrail.repo.project import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from handrail.shell.walk import Script


class World:
    """A world that knows no files or tasks and keeps state in memory. The live one overrides it piece by piece."""

    def __init__(self, project: Project, now: float) -> None:
        self.project, self.now = project, now
        self.home = project.root  # the agent's own worktree
        self.observed: list[Observed] = []  # what `observe` found for the event at hand
        self.gates: dict[str, GateResult] = {}
        self.host_settings: list[str] = []  # the files that hold the host's hooks
        self._state: dict[tuple[str, str, str], Json] = {}

    def read(self, path: str) -> str | None:
        """A file's text: empty if it does not exist, None if that is unknown."""
        return None

    def read_before(self, change: FileChange) -> str | None:
        return self.read(change.path) if change.before is None else change.before

    def read_script(self, command: str, cwd: str) -> Script:
        from handrail.shell.walk import read_script

        return read_script(command, cwd)

    def protected_below(self, folder: str) -> list[str]:
        """The protected files in a folder, leaving out those in ignored directories."""
        return []

    def is_hooked(self) -> bool:
        """Whether the host's settings, as they are on disk now, run handrail."""
        return True

    def was_installed(self) -> bool:
        """Whether `init` is on record as having hooked the host."""
        return False

    def waived(self, guard: str, path: str | None) -> bool:
        return False

    def run_gates(self, event: Event) -> None:
        """Leave in `gates` the results of those that the event must pass."""

    def observe(self, event: Event) -> None:
        """Look at the disk, and leave what has changed in `observed`."""

    def remedy(self, finding: Finding) -> None:
        pass

    def tasks(self) -> list[Task] | None:
        """The host's own, current task list."""
        return None

    def past_tasks(self) -> list[Task]:
        """The tasks that the session's history shows, which may go back to before handrail was installed."""
        return []

    def planned_tasks(self) -> list[Json]:
        """handrail's own tasks, each with its record."""
        return []

    def current_task(self, origin: Origin) -> Json | None:
        """The one that the agent was started for, or else the next of its role."""
        tasks = self.planned_tasks() if origin.task or origin.role else []
        if origin.task:
            return next((task for task in tasks if task["id"] == origin.task), None)
        own = (task for task in tasks if task["role"] == origin.role and not task["waits_for"])
        return next((task for task in own if task["status"] in ("open", "running")), None)

    def has_passed_here(self, task: Json, origin: Origin) -> bool:
        """Whether a crew's agent has done all that it can for a task that only the supervisor may verify."""
        return False

    def gate_standings(self) -> list[str]:
        return []

    def uncommitted(self) -> dict[str, list[Any]]:
        """The files of the agent's worktree that differ from HEAD, each with git's status and its date."""
        return {}

    def ignored(self, paths: list[str]) -> set[str]:
        return set()

    def files_below(self, folder: str) -> list[str]:
        """Those that git does not ignore."""
        return []

    def branch_at(self, folder: str) -> str:
        return ""

    def has_branch(self, name: str) -> bool:
        return False

    def recall(self, origin: Origin, key: str, *, scope: str = "agent") -> Json | None:
        """What a `Remember` left: empty at first, None if state cannot be kept."""
        return self._state.get(slot(origin, key, scope), {})

    def remember(self, origin: Origin, update: Remember) -> None:
        self._state[slot(origin, update.key, update.scope)] = update.value

    def first_delivery(self, origin: Origin, key: str) -> bool:
        return True

    def log(self, origin: Origin, kind: str, guard: str, message: str, subject: str = "", call: str = "") -> None:
        pass


def slot(origin: Origin, key: str, scope: str) -> tuple[str, str, str]:
    return "" if scope == "project" else origin.session, origin.agent if scope == "agent" else "*", key
