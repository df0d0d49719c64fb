"""The worlds with a real disk: one that only reads it, and that of a running hook."""

from __future__ import annotations

import os
import time

from handrail.files import read_text
from handrail.guards.world import World, slot
from handrail.model import AfterCall, BackgroundEnd, BeforeCall, SessionStart, TurnEnd
from handrail.store import Store, StoreError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol, TypeVar

    from handrail.model import Event, Finding, Json, Origin, Remember, Task
    from handrail.project import Project
    from handrail.watch import Watch
    from handrail.watch.survey import Survey

    T = TypeVar("T")

    class Host(Protocol):
        """What only the host's adapter can find out."""

        def settings_files(self, project: Project, top: str) -> list[str]: ...
        def is_hooked(self, project: Project) -> bool: ...
        def was_installed(self, project: Project) -> bool: ...
        def tasks(self) -> list[Task] | None: ...
        def past_tasks(self) -> list[Task]: ...


class DiskWorld(World):
    """Reads files and waivers, and writes nothing."""

    def __init__(self, project: Project, policy: Json, host: Host, cwd: str) -> None:
        super().__init__(project, time.time())
        self.policy, self.host = policy, host
        self.top = project.worktree_of(os.path.realpath(cwd)) or project.root
        self.host_settings = host.settings_files(project, self.top)
        self._listed: list[str] | None = None
        self._waivers: list[Json] | None = None

    def read(self, path: str) -> str | None:
        return read_text(path)

    def protected_below(self, folder: str) -> list[str]:
        if self._listed is None:
            self._listed = self.survey().expand()[0]
        return [path for path in self._listed if path.startswith(os.path.join(folder, ""))]

    def is_hooked(self) -> bool:
        return self.host.is_hooked(self.project)

    def was_installed(self) -> bool:
        return self.host.was_installed(self.project)

    def waived(self, guard: str, path: str | None) -> bool:
        from handrail.store import waivers

        if self._waivers is None:
            self._waivers = waivers.current(self.project, self.now)
        return any(waivers.covers(waiver, guard, path, self.project) for waiver in self._waivers)

    def tasks(self) -> list[Task] | None:
        return self.host.tasks()

    def past_tasks(self) -> list[Task]:
        return self.host.past_tasks()

    def survey(self) -> Survey:
        from handrail.watch.survey import Survey

        project, on = (
            self.project,
            {name for name in ("protect", "context_cap", "tamper") if self.policy[name]["mode"] != "off"},
        )
        controls = [project.policy_file, project.waivers_file, *self.host_settings]
        if project.git_dir:
            controls += [os.path.join(project.git_dir, "config"), *(f"{folder}/" for folder in project.hook_folders())]
        protected = self.policy["protect"]["paths"] if "protect" in on else []
        capped = self.policy["context_cap"]["limits"] if "context_cap" in on else []
        return Survey(project, self.top, protected, capped, controls if "tamper" in on else [])


class LiveWorld(DiskWorld):
    """When the store fails, state becomes unknown and `store_error` says why; the guards carry on."""

    def __init__(self, project: Project, policy: Json, host: Host, cwd: str, *, watching: bool = True) -> None:
        super().__init__(project, policy, host, cwd)
        self.store_error: str | None = None
        self._store = Store(project.state_dir)
        self._watching = watching
        self._watch: Watch | None = None

    def observe(self, event: Event) -> None:
        relevant = (
            event.call.opaque
            if isinstance(event, BeforeCall | AfterCall)
            else isinstance(event, SessionStart | BackgroundEnd | TurnEnd)
        )
        if relevant and self._watching:
            from handrail.watch import Watch

            try:
                self._watch = Watch(self.project, self.survey(), self.now)
            except OSError:
                return  # the store is in the same folder, and reports it
            self.observed = self._watch.observe(event)
            self._listed = list(self._watch.ledger.files)

    def waived(self, guard: str, path: str | None) -> bool:
        # A waiver that has just appeared cannot vouch for itself.
        return path != self.project.waivers_file and super().waived(guard, path)

    def remedy(self, finding: Finding) -> None:
        from handrail.policy import hold_policy

        assert self._watch and finding.observed
        self._watch.remedy(finding.observed, restore=finding.remedy == "restore")
        if finding.remedy == "hold":
            hold_policy(self.project)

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
        if self._watch:
            self._try(self._watch.ledger.close)

    def _try(self, action: Callable[[], T]) -> T | None:
        try:
            return action()
        except (StoreError, OSError) as error:
            self.store_error = self.store_error or (
                str(error)
                if isinstance(error, StoreError)
                else f"cannot use {self.project.state_dir}: {error.strerror}"
            )
            return None
