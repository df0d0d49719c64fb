"""Copies of protected files, in the snapshots' store. Putting one back never destroys what it displaces."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable, Iterable
from functools import cached_property

from handrail.model.context import Environment
from handrail.model.verdicts import Version
from handrail.repo.files import remove_file, write_draft
from handrail.store.documents import make_state_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.store.objects import ObjectStore


_LARGEST_COPY = 100_000_000
_SMALL = 100_000  # bytes. A larger copy goes as soon as no restore can reach it.
_UNUSED_SECONDS = 7 * 86400
_GROUP = "backups"  # of the refs, each named by the SHA-256 of the content
_WAIT_SECONDS = 10  # for an expiry of snapshots to finish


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
    def __init__(self, state_dir: str, env: Environment, now: float) -> None:
        self._state_dir, self._env = state_dir, env
        self.former_folder = os.path.join(state_dir, "backups")  # format 1 kept them as plain files
        self._occasion = f"{time.strftime('%Y%m%d-%H%M%S', time.localtime(now))}-{os.urandom(3).hex()}"
        self._taken: dict[str, Version] = {}

    @cached_property
    def _store(self) -> ObjectStore:
        from handrail.store.objects import ObjectStore

        return ObjectStore(self._state_dir, self._env)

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
        if keep:
            self._keep(digest, content)
        lines = content.count(b"\n") + (0 if content[-1:] in (b"", b"\n") else 1)
        return version.replace(digest=digest, lines=lines)

    def _keep(self, digest: str, content: bytes) -> None:
        with self._store.in_use(_WAIT_SECONDS):
            self._store.point(f"{_GROUP}/{digest}", self._store.put(content))

    def blob_of(self, version: Version) -> str:
        """Git's id of a version's exact bytes; empty if they are not kept."""
        id = self._store.target(f"{_GROUP}/{version.digest}") if version.digest else ""
        return id if id and self._store.has(id) else ""

    def has(self, version: Version) -> bool:
        """A dangling link has no content, and needs none."""
        return not version.digest or bool(self.blob_of(version))

    def content_of(self, version: Version | None) -> bytes:
        id = self.blob_of(version) if version else ""
        return self._store.get(id) if id else b""

    def place_for(self, path: str, relative: str | None) -> str:
        return os.path.join(self._store.folder, "displaced", self._occasion, relative or path.lstrip("/"))

    def put_back(self, path: str, version: Version | None, keep_at: str) -> None:
        if not version:
            return self._displace(path, keep_at)
        if not self.has(version):
            raise OSError(f"there is no copy of {path} to restore")
        if version.link:
            if not os.path.islink(path) or os.readlink(path) != version.link:
                self._replace(path, os.fsencode(version.link), None, keep_at)
                keep_at += ".target"
            if not version.digest or self._describe(path, [], keep=False).digest == version.digest:
                return None
            path = os.path.realpath(path)
        return self._replace(path, self.content_of(version), version.mode, keep_at)

    def _replace(self, path: str, content: bytes, mode: int | None, keep_at: str) -> None:
        """Nothing is moved until the new file is whole, so a full disk leaves all as it was."""
        os.makedirs(os.path.dirname(path), exist_ok=True)
        draft = write_draft(path, content, mode)
        try:
            self._displace(path, keep_at)
            os.replace(draft, path)
        finally:
            remove_file(draft)

    def _displace(self, path: str, keep_at: str) -> None:
        import shutil

        if os.path.lexists(path):
            self._store.create()
            os.makedirs(os.path.dirname(keep_at), exist_ok=True)
            shutil.move(path, keep_at)

    def release(self, versions: Iterable[Version], in_use: Callable[[], set[str]]) -> None:
        """Of versions that have been superseded, drop the large ones."""
        if large := {version.digest for version in versions if version.bytes > _SMALL and self.blob_of(version)}:
            self._drop(large - in_use())

    def prune(self, in_use: set[str], now: float) -> None:
        """Drop the copies that are a week old and out of use. Displaced files are never dropped."""
        self._drop({name for name, made in self._store.refs(_GROUP).items() if made < now - _UNUSED_SECONDS} - in_use)

    def _drop(self, digests: set[str]) -> None:
        from contextlib import suppress

        from handrail.repo.git import GitError

        for digest in digests:
            self._store.release(f"{_GROUP}/{digest}")
        if digests:
            with suppress(OSError, GitError), self._store.alone(0):  # or else the next expiry frees the space
                self._store.prune()

    def migrate(self, in_use: set[str]) -> None:
        """Move format 1's copies into the store. Each goes only once it is there, so a kill loses none."""
        self._store.create()
        former, displaced = f"{self.former_folder}/displaced", f"{self._store.folder}/displaced"
        for entry in os.scandir(former) if os.path.isdir(former) else ():
            make_state_dir(displaced)
            os.rename(entry.path, f"{displaced}/{entry.name}")
        for entry in os.scandir(self.former_folder):
            if entry.is_dir():
                os.rmdir(entry.path)
                continue
            if entry.name in in_use or (entry.stat().st_size <= _SMALL and entry.name.isalnum()):
                with open(entry.path, "rb") as file:
                    self._keep(entry.name, file.read())
            os.unlink(entry.path)
        os.rmdir(self.former_folder)
