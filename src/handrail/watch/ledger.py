"""What the watch remembers about one worktree, in JSON files under one lock."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Callable

from handrail.model.record import Json
from handrail.repo.files import fingerprint, read_json, write_atomically
from handrail.store import make_state_dir
from handrail.watch.backups import Backups, signature
from handrail.watch.trail import Trail

FORMAT = 1


class Ledger:
    def __init__(self, state_dir: str, top: str) -> None:
        self.backups = Backups(os.path.join(state_dir, "backups"))
        self._folder = os.path.join(state_dir, "watch")
        make_state_dir(state_dir)
        make_state_dir(self._folder)
        self._lock = os.open(self._folder, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._stem = os.path.join(self._folder, f"{fingerprint(top):08x}")
        # The manifest is long and rarely changes. The activity is short and changes with every call.
        self.manifest = read_json(f"{self._stem}.manifest.json") or {"format": FORMAT, "top": top}
        self.activity = read_json(f"{self._stem}.activity.json")
        self.surveyed = "patterns" in self.manifest
        self.is_behind = os.path.exists(f"{self._stem}.behind")  # the last look could not be finished or saved
        self._catches_up = self.is_behind
        self.manifest_changed = False
        self.trail: Trail | None = None  # longer still, so only a turn's end reads it
        self.files: dict[str, Json] = self.manifest.setdefault("files", {})
        # The version that each file had before an agent changed it; None for a file that the agent made.
        self.pending: dict[str, Json | None] = self.manifest.setdefault("pending", {})

    def last_trail(self) -> Trail:
        self.trail = self.trail or Trail(read_json(f"{self._stem}.trail.json"))
        return self.trail

    def refresh(self, path: str, is_kept: Callable[[str], bool]) -> bool:
        """Note a file's present version. True if its content is not what it was."""
        former = self.files.get(path)
        if signature(path) == (former and former["signature"]):
            return False
        self.manifest_changed = True
        if version := self.backups.take(path, keep=is_kept(path)):
            self.files[path] = version
        else:
            self.files.pop(path, None)
        return not self.is_at(path, former)

    def is_at(self, path: str, version: Json | None) -> bool:
        current = self.files.get(path)
        if not (current and version):
            return not current and not version
        disarmed = os.path.dirname(path).endswith("hooks") and version["mode"] & ~current["mode"] & 0o100
        return not disarmed and all(current[key] == version[key] for key in ("digest", "link"))

    def restore(self, path: str, version: Json | None, keep_at: str) -> None:
        self.backups.put_back(path, version, keep_at)
        self.refresh(path, lambda _: True)
        if self.is_at(path, self.pending[path]):
            del self.pending[path]
        self.manifest_changed = True
        for call in self.activity.get("calls", {}).values():
            call["found"].pop(path, None)

    def prune(self, now: float) -> None:
        if self.activity.get("pruned") != now // 86400:
            self.activity["pruned"] = now // 86400
            others = (
                read_json(entry.path) for entry in os.scandir(self._folder) if entry.name.endswith(".manifest.json")
            )
            parts = (manifest.get(part, {}) for manifest in (self.manifest, *others) for part in ("files", "pending"))
            self.backups.prune({version["digest"] for part in parts for version in part.values() if version}, now)

    def fall_behind(self) -> None:
        """Tell the next look that what it finds may be older than its call."""
        self._catches_up = False
        os.close(os.open(f"{self._stem}.behind", os.O_CREAT, 0o600))  # an empty file fits on a full disk

    def close(self) -> None:
        try:
            if self.manifest_changed:
                write_atomically(f"{self._stem}.manifest.json", json.dumps(self.manifest))
            if self.trail and self.trail.changed:
                write_atomically(f"{self._stem}.trail.json", json.dumps(self.trail.saved), durable=False)
            write_atomically(f"{self._stem}.activity.json", json.dumps(self.activity), durable=False)
            if self._catches_up:
                os.unlink(f"{self._stem}.behind")
        except OSError:
            self.fall_behind()
            raise
        finally:
            os.close(self._lock)


def watched_worktrees(state_dir: str) -> list[str]:
    folder = os.path.join(state_dir, "watch")
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [
        top
        for name in names
        if name.endswith(".manifest.json") and (top := read_json(os.path.join(folder, name)).get("top"))
    ]
