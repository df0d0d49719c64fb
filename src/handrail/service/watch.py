"""The watch as a source of the pipeline: looking without a lock, and saving under one."""

from __future__ import annotations

import os
from collections.abc import Callable

from handrail.model.context import Context
from handrail.model.events import BeforeCall, Event
from handrail.model.verdicts import Observed, Outdated
from handrail.model.views import Hooks
from handrail.store.documents import LOCK_SECONDS, Lock, make_state_dir
from handrail.watch.backups import Backups
from handrail.watch.ledger import Ledger, watch_lock
from handrail.watch.observer import Look, call_key
from handrail.watch.survey import Survey


def survey_of(context: Context, hooks: Hooks) -> Survey:
    project, policy = context.project, context.policy
    controls = [*project.policy_files, project.waivers_file, *hooks.settings_files()]
    if project.git_dir:
        controls += [os.path.join(project.git_dir, "config"), *(f"{folder}/" for folder in project.hook_folders())]
    return Survey(context, policy.protected, policy.capped, tuple(controls) if policy.is_on("tamper") else ())


class Watch:
    """Raises OSError if there is no state folder to be had."""

    def __init__(self, context: Context, hooks: Hooks, now: float) -> None:
        make_state_dir(context.project.state_dir)
        make_state_dir(os.path.join(context.project.state_dir, "watch"))
        self._context, self._survey, self._now = context, survey_of(context, hooks), now
        self._backups = Backups(context.project.state_dir, context.env, now)
        self._held: Lock | None = None
        self._observed: tuple[Observed, ...] = ()
        self.ledger: Ledger | None = None  # of the last look, if that was finished
        self.failure: str | None = None

    def look(self, event: Event) -> tuple[Observed, ...]:
        if self.failure:  # nothing may be put back without the lock
            return tuple(each.replace(restorable=False) for each in self._observed)
        context = self._context
        self.ledger, ledger = None, Ledger(context.project, context.env, context.top, self._backups)
        try:
            self._observed = tuple(Look(context, self._survey, ledger, self._now).observe(event))
        except Exception:
            ledger.fall_behind()
            raise
        self.ledger = ledger
        return self._observed

    def lock(self, *, insist: bool) -> None:
        """Raises Outdated if another hook has saved since the look, or if the lock cannot be had."""
        if not self.ledger or self.failure:
            return
        lock = watch_lock(self._context.project, LOCK_SECONDS)
        try:
            lock.__enter__()
        except OSError as error:
            self.failure = f"what changed on disk could not be noted: {error}"
            self._try(self.ledger.fall_behind)
            raise Outdated from None
        self._held = lock
        if not (insist or self.ledger.is_current()):
            raise Outdated

    def forget_call(self, event: BeforeCall) -> None:
        """It is blocked, and so will never end."""
        if self.ledger:
            self.ledger.calls.pop(call_key(event), None)

    def remedy(self, observed: Observed, session: str, *, restore: bool) -> None:
        """Note a violation for `handrail restore`, or undo it now."""
        if self.ledger and self._held:
            self.ledger.note(observed, session)
            if restore:
                self.ledger.restore(observed.path, observed.before, observed.keep_at)

    def save(self) -> None:
        if self.ledger and self._held:
            self._try(self.ledger.save)

    def unlock(self) -> None:
        if self._held:
            self._held.__exit__()
            self._held = None

    def _try(self, action: Callable[[], None]) -> None:
        try:
            action()
        except OSError as error:
            self.failure = self.failure or f"cannot use {self._context.project.state_dir}: {error.strerror or error}"
