"""Whether a session's agent made a change. What changed while none of its calls ran is someone else's work."""

from __future__ import annotations

import os
from bisect import bisect

from handrail.model.context import Context
from handrail.model.record import EMPTY, Record
from handrail.snapshots.calls import CallLog
from handrail.snapshots.rebuildable import is_dependency
from handrail.store.documents import Document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.snapshots.status import TreeStatus


class Theirs(Record):
    inode: int  # follows it when it is renamed
    in_head: str  # once HEAD has another version, the work was committed


class SessionNotes(Record):
    first: str = ""  # the id of its first snapshot
    theirs: dict[str, Theirs] = EMPTY  # others' unsaved files at its last prompt; they stay so if the agent edits them


class Maker:
    def __init__(self, context: Context, session: str) -> None:
        log = CallLog(context.project.state_dir, session)
        self.document = Document(context.project.state_dir, f"{log.stem}.json", SessionNotes, context.env)
        self.notes = self.document.read() or SessionNotes()
        self._inodes = {each.inode for each in self.notes.theirs.values()}
        self.saw_the_start = False  # of the session, or of a turn. Without that, anything may be the agent's
        self.ended: set[str] = set()  # the calls that are known to have run
        self._found: dict[str, list[float]] = {}  # when each file had last changed, before a call changed it
        began, spans = {}, []
        for what, when, subject in log.read():
            if what == "began":
                began[subject] = when
            elif what == "ended":
                self.ended.add(subject)
                spans.append((began.pop(subject, when), when))
            elif what == "heard":
                self.saw_the_start = True
            elif what == "wrote":
                spans.append((when, when))
            elif what == "found":
                self._found.setdefault(subject, []).append(when)
            elif what == "created":
                self._found.pop(subject, None)
        self._starts: list[float] = []
        self._ends: list[float] = []  # the latest of any span that had begun by then
        for start, end in sorted(spans):
            self._starts.append(start)
            self._ends.append(max((end, *self._ends[-1:])))

    def was_at_work(self, when: float, *, within: float = 0) -> bool:
        count = bisect(self._starts, when + within)
        return count > 0 and when <= self._ends[count - 1]

    def made(self, path: str, in_head: str = "", *, is_outside: bool = False) -> bool:
        """A file that is gone holds no work."""
        try:
            status = os.lstat(path)
        except OSError:
            return True
        theirs = self.notes.theirs.get(path)
        if (theirs and theirs.in_head == in_head) or not self.was_at_work(status.st_ctime):
            return False
        if not in_head and not all(map(self.was_at_work, self._found.get(path, ()))):
            return False
        # Moving a file keeps its date, and so does unpacking one.
        return self.was_at_work(status.st_mtime) or not (is_outside or status.st_ino in self._inodes)

    def made_commit(self, when: int) -> bool:
        return self.was_at_work(when, within=1)  # git's dates are whole seconds

    def others_work(self, statuses: list[TreeStatus]) -> dict[str, Theirs]:
        rows = ((f"{status.top}/{name}", name, row) for status in statuses for name, row in status.rows.items())
        return {
            path: Theirs(os.lstat(path).st_ino, row.in_head)
            for path, name, row in rows
            if not is_dependency(name) and not self.made(path, row.in_head)
        }
