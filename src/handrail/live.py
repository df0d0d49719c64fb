"""The world of a running hook: real files, the host's tasks, and the store."""

from __future__ import annotations

import time

from handrail.files import read_text
from handrail.guards.world import World, slot
from handrail.store import Store, StoreError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol, TypeVar

    from handrail.model import Json, Origin, Remember, Task
    from handrail.project import Project

    T = TypeVar("T")

    class TaskSource(Protocol):
        def current(self) -> list[Task] | None: ...
        def past(self) -> list[Task]: ...


class LiveWorld(World):
    """When the store fails, state becomes unknown and `store_error` says why; the guards carry on."""

    def __init__(self, project: Project, task_source: TaskSource | None = None) -> None:
        super().__init__(project, time.time())
        self.store_error: str | None = None
        self._store = Store(project.state_dir)
        self._task_source = task_source

    def read(self, path: str) -> str | None:
        return read_text(path)

    def tasks(self) -> list[Task] | None:
        return self._task_source.current() if self._task_source else None

    def past_tasks(self) -> list[Task]:
        return self._task_source.past() if self._task_source else []

    def recall(self, origin: Origin, key: str, *, shared: bool = False) -> Json | None:
        return self._try(lambda: self._store.recall(*slot(origin, key, shared)))

    def remember(self, origin: Origin, update: Remember) -> None:
        self._try(lambda: self._store.remember(*slot(origin, update.key, update.shared), update.value, self.now))

    def first_delivery(self, origin: Origin, key: str) -> bool:
        return self._try(lambda: self._store.first_delivery(origin.session, key, self.now)) is not False

    def log(self, origin: Origin, kind: str, guard: str, message: str) -> None:
        self._try(lambda: self._store.log(self.now, origin, kind, guard, message))

    def commit(self) -> None:
        self._try(lambda: self._store.mark_event(self.now))
        self._try(self._store.commit)

    def _try(self, action: Callable[[], T]) -> T | None:
        try:
            return action()
        except StoreError as error:
            self.store_error = str(error)
            return None
