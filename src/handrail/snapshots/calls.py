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

    def read(self) -> Iterator[tuple[str, float, str]]:
        """A line that was cut off costs only itself."""
        for line in (read_text(self._path) or "").split("\n"):
            try:
                what, when, subject = json.loads(line)
                yield str(what), float(when), str(subject)
            except (ValueError, TypeError):
                continue
