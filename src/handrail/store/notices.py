"""What the user has been told already. One file a notice, because a broken database is among the things to tell."""

from __future__ import annotations

import os
from contextlib import suppress

from handrail.model.context import Environment
from handrail.repo.files import fingerprint, read_text
from handrail.store.documents import make_state_dir

_KEPT_SECONDS = 7 * 86400


def is_news(state_dir: str, env: Environment, session: str, text: str) -> bool:
    """True the first time that a session meets this text, and every time if that cannot be recorded."""
    name = f"{fingerprint(session):08x}-{fingerprint(text):08x}"
    for folder in _folders(state_dir, env):
        path = os.path.join(folder, name)
        if os.path.exists(path):
            return False
        with suppress(OSError):
            make_state_dir(os.path.dirname(folder))
            make_state_dir(folder)
            with open(path, "x", encoding="utf-8") as file:
                file.write(text)
            _prune(folder, env.clock())
            break
    return True


def told(state_dir: str, env: Environment) -> list[tuple[float, str]]:
    """The time and text of each notice that is still kept."""
    entries = (entry for folder in _folders(state_dir, env) if os.path.isdir(folder) for entry in os.scandir(folder))
    return sorted((entry.stat().st_mtime, read_text(entry.path) or "") for entry in entries)


def _folders(state_dir: str, env: Environment) -> tuple[str, str]:
    """The second serves when the state folder is read-only."""
    spare = os.path.join(env.temp, f"handrail-{os.getuid()}")
    return os.path.join(state_dir, "notices"), os.path.join(spare, f"{fingerprint(state_dir):08x}")


def _prune(folder: str, now: float) -> None:
    for entry in os.scandir(folder):
        if entry.stat().st_mtime < now - _KEPT_SECONDS:
            os.unlink(entry.path)
