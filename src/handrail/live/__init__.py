"""The world of a running hook: it keeps state, watches the disk and runs gates."""

from __future__ import annotations

import time
from collections.abc import Callable

from handrail.guards.world import slot
from handrail.live.disk import DiskWorld
from handrail.model.events import AfterCall, BackgroundEnd, BeforeCall, Commit, Event, Origin, SessionStart, TurnEnd
from handrail.model.record import Json
from handrail.model.verdicts import Finding, Remember
from handrail.repo.project import Project
from handrail.store import Store, StoreError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from handrail.live.disk import Host
    from handrail.watch import Watch

    T = TypeVar("T")


SESSION_BEGAN = "session.began"
_COMMIT_SECONDS = 20  # git holds its locks meanwhile


class LiveWorld(DiskWorld):
    """When the store fails, state becomes unknown and `store_error` says why; the guards carry on."""

    def __init__(
        self, project: Project, policy: Json, host: Host, cwd: str, *, watching: bool = True, gating: bool = True
    ) -> None:
        super().__init__(project, policy, host, cwd)
        self.store_error: str | None = None
        self._store = Store(project.state_dir)
        self._watching, self._gating = watching, gating
        self._watch: Watch | None = None

    def run_gates(self, event: Event) -> None:
        if isinstance(event, Commit):
            commit, names, budget = event.tip, list(event.gates), float(_COMMIT_SECONDS)
        elif isinstance(event, TurnEnd) and self._gating and (names := self._gates_for_claim(event.message)):
            patience = self.host.seconds_at_turn_end(self.project)
            commit, budget = None, patience - min(patience / 2, 10) - (time.time() - self.now)
        else:
            return
        if names := [name for name in names if not self.waived(f"gate.{name}", None)]:
            from handrail.gates.runner import Runner
            from handrail.gates.tree import Tree

            with Runner(Tree(self.project, self.top, commit), self.policy, event.origin, budget) as runner:
                for name in names:
                    self.gates[name] = runner.run(name)

    def _gates_for_claim(self, message: str) -> list[str]:
        names = [name for name, gate in self.policy["gate"].items() if "done" in gate["when"]]
        if not names or self.policy["false_done"]["mode"] == "off":
            return []
        from handrail.text.claims import claims_completion

        return names if claims_completion(message) else []

    def note_start(self, origin: Origin) -> None:
        """The commit boundary takes only what was committed since then for the agent's."""
        began = Remember(SESSION_BEGAN, {"time": self.now}, scope="session")
        if not self.recall(origin, SESSION_BEGAN, scope="session"):  # a compaction or a resume starts it again
            self.remember(origin, began)
            self.remember(Origin(), began)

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

    def recall(self, origin: Origin, key: str, *, scope: str = "agent") -> Json | None:
        return self._try(lambda: self._store.recall(*slot(origin, key, scope)))

    def remember(self, origin: Origin, update: Remember) -> None:
        self._try(lambda: self._store.remember(*slot(origin, update.key, update.scope), update.value, self.now))

    def first_delivery(self, origin: Origin, key: str) -> bool:
        return self._try(lambda: self._store.first_delivery(origin.session, key, self.now)) is not False

    def log(self, origin: Origin, kind: str, guard: str, message: str, subject: str = "", call: str = "") -> None:
        self._try(lambda: self._store.log(self.now, origin, kind, guard, message, subject, call))

    def commit(self, *, marking: bool = True) -> None:
        """With `marking`, this counts as a sign that the agent's hooks are alive."""
        if marking:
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
