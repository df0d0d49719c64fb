"""Copies of protected files, by content. Putting one back never destroys what it displaces."""

from __future__ import annotations

import os
import stat
import time

from handrail.model.verdicts import Version
from handrail.repo.files import write_atomically
from handrail.store.documents import make_state_dir

_LARGEST_COPY = 100_000_000
_UNUSED_SECONDS = 7 * 86400


def signature(path: str) -> list[int] | None:
    """Changes whenever the file does, even if its date is set back. None if it is no file."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    if stat.S_ISLNK(status.st_mode):
        return [status.st_ctime_ns, *(signature(os.path.realpath(path)) or () if os.path.exists(path) else ())]
    # While a sandboxed command runs, an empty read-only file stands in for each protected path that is missing.
    if not stat.S_ISREG(status.st_mode) or (not status.st_size and stat.S_IMODE(status.st_mode) == 0o444):
        return None
    return [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino]


class Backups:
    def __init__(self, state_dir: str, now: float) -> None:
        self.folder = os.path.join(state_dir, "backups")
        self._occasion = f"{time.strftime('%Y%m%d-%H%M%S', time.localtime(now))}-{os.urandom(3).hex()}"
        self._taken: dict[str, Version] = {}

    def take(self, path: str, *, keep: bool) -> Version | None:
        """Describe a file's present version and, if it is to be kept, copy it."""
        seen = signature(path)
        if not seen:
            return None
        if not (path in self._taken and self._taken[path].signature == seen):
            self._taken[path] = self._describe(path, seen, keep=keep)
        return self._taken[path]

    def _describe(self, path: str, seen: list[int], *, keep: bool) -> Version:
        from hashlib import sha256

        version = Version(seen, os.readlink(path) if os.path.islink(path) else None, "", 0, 0, 0)
        if not os.path.isfile(path):
            return version
        status = os.stat(path)
        version = version.replace(mode=stat.S_IMODE(status.st_mode), bytes=status.st_size)
        if status.st_size > _LARGEST_COPY or not os.access(path, os.R_OK):
            return version.replace(digest=f"uncopied {status.st_size} {status.st_mtime_ns}")
        with open(path, "rb") as file:
            content = file.read()
        digest = sha256(content).hexdigest()
        copy = os.path.join(self.folder, digest)
        if keep and os.path.exists(copy):
            os.utime(copy)  # in use again, so that another hook does not prune it
        elif keep:
            make_state_dir(self.folder)
            write_atomically(copy, content, durable=False)
        lines = content.count(b"\n") + (0 if content[-1:] in (b"", b"\n") else 1)
        return version.replace(digest=digest, lines=lines)

    def copy_of(self, version: Version | None) -> str | None:
        """Where a version's content is kept. A dangling link has none, and needs none."""
        if not version:
            return None
        path = os.path.join(self.folder, version.digest) if version.digest else os.devnull
        return path if os.path.exists(path) else None

    def place_for(self, path: str, relative: str | None) -> str:
        return os.path.join(self.folder, "displaced", self._occasion, relative or path.lstrip("/"))

    def put_back(self, path: str, version: Version | None, keep_at: str) -> None:
        import shutil

        source = self.copy_of(version)
        if version and not source:
            raise OSError(f"there is no copy of {path} to restore")
        if version and version.link:
            if not os.path.islink(path) or os.readlink(path) != version.link:
                self._displace(path, keep_at)
                os.symlink(version.link, path)
                keep_at += ".target"
            current = self._describe(path, [], keep=False)
            if not version.digest or current.digest == version.digest:
                return
            path = os.path.realpath(path)
        self._displace(path, keep_at)
        if version and source:
            shutil.copyfile(source, path)
            os.chmod(path, version.mode)

    def _displace(self, path: str, keep_at: str) -> None:
        import shutil

        os.makedirs(os.path.dirname(path), exist_ok=True)
        if os.path.lexists(path):
            make_state_dir(self.folder)
            os.makedirs(os.path.dirname(keep_at), exist_ok=True)
            shutil.move(path, keep_at)

    def prune(self, in_use: set[str], now: float) -> None:
        """Drop copies that have been out of use for a week. Displaced files are never dropped."""
        for entry in os.scandir(self.folder) if os.path.isdir(self.folder) else ():
            if entry.name in in_use:
                os.utime(entry.path)
            elif entry.is_file() and entry.stat().st_mtime < now - _UNUSED_SECONDS:
                os.unlink(entry.path)
