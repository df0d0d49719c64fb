"""What really changed on disk during a call.

The patterns are expanded to a list at the start of a session and, if the tree has gained a folder or a match, at the
end of a turn. A call only stats that list, its folders and the call's own targets.
"""

from __future__ import annotations

import os

from handrail.model.events import AfterCall, BackgroundEnd, BeforeCall, Call, Event, SessionStart, TurnEnd
from handrail.model.record import Json
from handrail.model.verdicts import Observed
from handrail.repo import patterns
from handrail.repo.project import Project
from handrail.watch.ledger import Ledger
from handrail.watch.trail import Trail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.watch.survey import Survey


_CALLS_KEPT = 50
_WINDOWS_KEPT = 500


class Watch:
    """One event's look at one worktree. It holds a lock until it is closed."""

    def __init__(self, project: Project, survey: Survey, now: float) -> None:
        self.project, self.survey, self.now = project, survey, now
        self.ledger = Ledger(project.state_dir, survey.top)

    def observe(self, event: Event) -> list[Observed]:
        try:
            return self._observe(event)
        except Exception:
            self.ledger.fall_behind()
            raise

    def _observe(self, event: Event) -> list[Observed]:
        ledger, session = self.ledger, event.origin.session
        mine = ledger.activity.setdefault("sessions", {}).pop(session, {"background": [], "windows": []})
        ledger.activity["sessions"] = dict([*ledger.activity["sessions"].items(), (session, mine)][-_CALLS_KEPT:])
        calls = ledger.activity.setdefault("calls", {})
        in_background = bool(mine["background"])

        if ledger.manifest.get("patterns") != self.survey.fingerprint or isinstance(event, SessionStart):
            self._absorb(self._look(self._expand()))
        if isinstance(event, BeforeCall):
            targets = self.survey.select(change.path for change in event.call.changes if not change.tree)
            self._absorb(self._look([path for path in targets if path not in ledger.files], only=True))
            changed = self._look()
            observed = self._blame(changed, restorable=False, certain=False) if in_background else self._absorb(changed)
            calls[f"{session} {event.call.id}"] = {"began": self.now, "found": {}, "detaches": _detaches(event.call)}
            ledger.activity["calls"] = dict(list(calls.items())[-_CALLS_KEPT:])
            return observed
        if isinstance(event, AfterCall):
            call = calls.pop(f"{session} {event.call.id}", {"began": self.now, "found": {}})
            mine["windows"] = [*mine["windows"], (call["began"], self.now)][-_WINDOWS_KEPT:]
            if event.outcome.running or call.get("detaches"):
                mine["background"] = [*mine["background"], event.call.id][-_CALLS_KEPT:]
            changed = self._look() | call["found"]
            is_certain = not ledger.is_behind  # or else the change may be older than this call
            return self._blame(changed, restorable=is_certain and not mine["background"], certain=is_certain)
        if isinstance(event, BackgroundEnd):
            mine["background"] = [call_id for call_id in mine["background"] if call_id != event.call_id]
            return self._blame(self._look(), restorable=False, certain=False) if in_background else []
        if isinstance(event, TurnEnd):
            observed = self._end_turn(mine["windows"], in_background) if mine["windows"] or in_background else []
            mine.update(windows=[], background=mine["background"] if event.background else [])
            return observed
        return []

    def remedy(self, observed: Observed, *, restore: bool) -> None:
        """Note a violation for `handrail restore`, or undo it now."""
        self.ledger.pending.setdefault(observed.path, observed.before)
        self.ledger.manifest_changed = True
        if restore:
            self.ledger.restore(observed.path, observed.before, observed.keep_at)

    def _end_turn(self, windows: list[tuple[float, float]], in_background: bool) -> list[Observed]:
        known = set(self.ledger.files)
        trail = self.ledger.last_trail()
        holds = trail.saved.get("patterns") == self.survey.fingerprint and trail.still_holds(self.survey.watched)
        changed = self._look(trail.files if holds else self._expand())
        if in_background:
            return self._blame(changed, restorable=False, certain=False)

        def made_by_a_call(path: str) -> bool:
            return path not in known and any(start <= os.lstat(path).st_ctime <= end for start, end in windows)

        late = {path: changed.pop(path) for path in list(changed) if made_by_a_call(path)}
        self._absorb(changed)
        self.ledger.prune(self.now)
        return self._blame(late, restorable=False, certain=True)

    def _expand(self) -> list[str]:
        trail = self.ledger.trail = Trail({})
        files, folders = self.survey.expand(trail)
        trail.saved["patterns"] = self.survey.fingerprint  # last, so that half a trail is never followed
        manifest = self.ledger.manifest
        if manifest.get("patterns") != self.survey.fingerprint:
            self.ledger.files.clear()
        if (manifest.get("patterns"), manifest.get("folders")) != (self.survey.fingerprint, folders):
            manifest.update(patterns=self.survey.fingerprint, folders=folders)
            self.ledger.manifest_changed = True
        return files

    def _look(self, paths: list[str] | None = None, *, only: bool = False) -> dict[str, Json | None]:
        """Bring the list up to date, and give the former version of each file that has changed."""
        ledger = self.ledger
        candidates = list(paths or ())
        if not only:
            folders = ledger.manifest.setdefault("folders", {})
            before = dict(folders)
            candidates += [*ledger.files, *self.survey.named, *self.survey.newcomers(folders)]
            ledger.manifest_changed |= folders != before
        changed = {}
        for path in dict.fromkeys(candidates):
            former = ledger.files.get(path)
            if ledger.refresh(path, self.survey.is_kept):
                changed[path] = former
        return changed

    def _absorb(self, changed: dict[str, Json | None]) -> list[Observed]:
        """Take changes as a person's, unless a call that is still running turns out to have made them."""
        for path, former in changed.items():
            self.ledger.pending.pop(path, None)
            if self.ledger.surveyed:
                for call in self.ledger.activity["calls"].values():
                    call["found"].setdefault(path, former)
        return []

    def _blame(self, changed: dict[str, Json | None], *, restorable: bool, certain: bool) -> list[Observed]:
        if not changed:
            return []
        from handrail.watch.head import following_head

        ledger = self.ledger
        for call in ledger.activity["calls"].values():
            call["found"] = {path: former for path, former in call["found"].items() if path not in changed}
        changed = {path: former for path, former in changed.items() if not ledger.is_at(path, former)}
        undone = {path for path in changed if path in ledger.pending and ledger.is_at(path, ledger.pending[path])}
        excused = undone | following_head(self.survey.top, changed, ledger) if self.project.git_dir else undone
        observed = []
        for path, former in changed.items():
            if path in excused:
                ledger.pending.pop(path, None)
                continue
            current = ledger.files.get(path)
            observed.append(
                Observed(
                    path,
                    what="created" if not former else "changed" if current else "deleted",
                    before=former,
                    after=current,
                    old_copy=ledger.backups.copy_of(former),
                    keep_at=ledger.backups.place_for(path, self.project.relative(patterns.resolve_folders(path))),
                    restorable=restorable and (not former or bool(ledger.backups.copy_of(former))),
                    certain=certain,
                )
            )
        return observed


def _detaches(call: Call) -> bool:
    """It leaves a process running, with `&`."""
    return any(each.then == "&" for each in call.commands) and all(each.program != "wait" for each in call.commands)
