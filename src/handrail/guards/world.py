"""Everything that a guard can learn beyond its event."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.model import Event, FileChange, Finding, GateResult, Json, Observed, Origin, Remember, Task
    from handrail.project import Project


class World:
    """A world that knows no files or tasks and keeps state in memory. The live one overrides it piece by piece."""

    def __init__(self, project: Project, now: float) -> None:
        self.project, self.now = project, now
        self.observed: list[Observed] = []  # what `observe` found for the event at hand
        self.gates: dict[str, GateResult] = {}
        self.host_settings: list[str] = []  # the files that hold the host's hooks
        self._state: dict[tuple[str, str, str], Json] = {}

    def read(self, path: str) -> str | None:
        """A file's text: empty if it does not exist, None if that is unknown."""
        return None

    def read_before(self, change: FileChange) -> str | None:
        return self.read(change.path) if change.before is None else change.before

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

    def recall(self, origin: Origin, key: str, *, shared: bool = False) -> Json | None:
        """What a `Remember` left: empty at first, None if state cannot be kept."""
        return self._state.get(slot(origin, key, shared), {})

    def remember(self, origin: Origin, update: Remember) -> None:
        self._state[slot(origin, update.key, update.shared)] = update.value

    def first_delivery(self, origin: Origin, key: str) -> bool:
        return True

    def log(self, origin: Origin, kind: str, guard: str, message: str) -> None:
        pass


def slot(origin: Origin, key: str, shared: bool) -> tuple[str, str, str]:
    return origin.session, "*" if shared else origin.agent, key
