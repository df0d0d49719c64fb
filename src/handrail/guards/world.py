"""Everything that a guard can learn beyond its event."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.model import Json, Origin, Remember, Task
    from handrail.project import Project


class World:
    """A world that knows no files or tasks and keeps state in memory. The live one overrides it piece by piece."""

    def __init__(self, project: Project, now: float) -> None:
        self.project, self.now = project, now
        self._state: dict[tuple[str, str, str], Json] = {}

    def read(self, path: str) -> str | None:
        """A file's text: empty if it does not exist, None if that is unknown."""
        return None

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
