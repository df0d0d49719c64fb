"""When a session's calls ran. Every call adds to this, so it is a line appended to a file and no more."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from handrail.repo.files import fingerprint, read_text
from handrail.store.documents import make_state_dir

FOLDER = "sessions"
TIMER = f"{FOLDER}/timer"  # its date is that of the last snapshot by the clock


class CallLog:
    """Each line is a JSON list: what happened, when, and the call or path that it happened to."""

    def __init__(self, state_dir: str, session: str) -> None:
        self.stem = f"{FOLDER}/{fingerprint(session):08x}"
        self._state_dir, self._path = state_dir, f"{state_dir}/{FOLDER}/{fingerprint(session):08x}.calls"

    def add(self, *lines: tuple[str, float, str]) -> None:
        """Raises OSError."""
        for folder in (self._state_dir, os.path.dirname(self._path)):
            make_state_dir(folder)
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, "".join(f"\n{json.dumps(line)}" for line in lines).encode())
        finally:
            os.close(descriptor)

    def read(self, *, since_rest: bool = False) -> Iterator[tuple[str, float, str]]:
        """With `since_rest`, from the end of the last turn that made a call."""
        text = read_text(self._path) or ""
        return _lines(text[max(text.rfind('\n["rested"'), 0) :] if since_rest else text)

    def turn(self) -> tuple[float, str]:
        """When this turn's first call began, or 0 if it has made none; and the worktree's mark before that."""
        mark, quiet_at = "", 1.0
        for what, when, subject in self.read(since_rest=True):
            if what in ("began", "ended"):  # a host may tell of a call only once it has run
                return when if what == "began" else quiet_at, mark
            if what in ("heard", "rested"):
                mark, quiet_at = subject, when
        return 0, mark


def latest_session(state_dir: str) -> str | None:
    folder = f"{state_dir}/{FOLDER}"
    logs = (
        [f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(".calls")] if os.path.isdir(folder) else []
    )
    lines = (
        line for path in sorted(logs, key=os.path.getmtime, reverse=True) for line in _lines(read_text(path) or "")
    )
    return next((subject for what, _, subject in lines if what == "session"), None)


def _lines(text: str) -> Iterator[tuple[str, float, str]]:
    """A line that was cut off costs only itself."""
    for line in text.split("\n"):
        try:
            what, when, subject = json.loads(line)
            yield str(what), float(when), str(subject)
        except (ValueError, TypeError):
            continue
