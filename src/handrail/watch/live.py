"""Files that a running program is writing. Moving one from under it would lose whatever it writes next."""

from __future__ import annotations

import os
from collections.abc import Collection

from handrail.watch.trail import entries_of

_JOURNALS = ("-wal", "-shm", "-journal")  # SQLite's, which are whole only together with their database


def live_among(paths: Collection[str]) -> set[str]:
    written = _open_for_writing()
    return {
        path
        for path in paths
        if os.path.realpath(path) in written
        or path.endswith(_JOURNALS)
        or any(os.path.exists(path + suffix) for suffix in _JOURNALS)
    }


def _open_for_writing() -> set[str]:
    """By any process that we may look at. Only Linux tells."""
    paths = set()
    for process in (entry for entry in entries_of("/proc") if entry.name.isdigit()):
        for descriptor in entries_of(f"{process.path}/fd"):
            try:
                if descriptor.stat(follow_symlinks=False).st_mode & 0o200:
                    paths.add(os.readlink(descriptor.path))
            except OSError:
                continue  # it has been closed meanwhile
    return paths
