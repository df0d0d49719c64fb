"""Plant a defect in a workspace, and take it out again."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from handrail.gates.records import replaced
from handrail.gates.workspace import Workspace
from handrail.model.settings import Defect
from handrail.policy.postgres import DISCOVERED
from handrail.postgres.discovery import completed
from handrail.postgres.scripts import find_files
from handrail.repo.files import read_text
from handrail.repo.git import GitError


class DoesNotApply(Exception):
    pass


class Planter:
    """Git's index notes what changes, whatever changes it. So a gate that scans tracked files sees a planted one."""

    def __init__(self, place: Workspace, also: list[str], clock: Callable[[], float]) -> None:
        """`also` are files that git ignores and that must be put back all the same."""
        self._place, self._also, self._clock = place, also, clock
        self._stamp = 0.0
        self._clean = self._stage()

    def plant(self, defect: Defect, timeout: float) -> list[str]:
        """The paths that it changed."""
        before = self._stage()
        if defect.run:
            run = self._place.run(defect.run, timeout)
            if run.status != 0:
                raise DoesNotApply(f"its command failed, {run.outcome}: {' '.join(run.excerpt[-2:])}".rstrip(": "))
        elif defect.patch:
            self._apply(defect.patch)
        elif defect.migrations:
            self._migrate(defect)
        else:
            self._edit(defect)
        return self._freshen(before, self._stage())

    def revert(self) -> None:
        planted = self._stage()
        self._place.git("read-tree", "--reset", "-u", self._clean)
        self._freshen(planted, self._clean)

    def _edit(self, defect: Defect) -> None:
        name = defect.path or ""
        path = self._place.root / name
        if not (path.parent if defect.delete else path).resolve().is_relative_to(self._place.root):
            raise DoesNotApply(f"{name} leads out of the project")
        if os.path.lexists(path) == bool(defect.create):
            raise DoesNotApply(f"{name} exists already" if defect.create else f"there is no {name}")
        if defect.delete:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
            return
        text = replaced(defect, read_text(str(path))) if defect.file else defect.content or ""
        if text is None:
            raise DoesNotApply(f"{name} does not contain {defect.replace_!r}")
        _write_apart(path.resolve(), text)

    def _migrate(self, defect: Defect) -> None:
        """At the head of the last migration, since its foot may be the way down."""
        root = self._place.root
        globs = completed(None, root).migrations if DISCOVERED in defect.migrations else defect.migrations
        path = find_files(root, globs, "migrations")[-1].resolve()
        if not path.is_relative_to(self._place.root):
            raise DoesNotApply(f"{path} is outside the project")
        _write_apart(path, (defect.content or "") + (read_text(str(path)) or "").removeprefix("\ufeff"))

    def _apply(self, name: str) -> None:
        try:
            if "\n" in name:
                self._place.git("apply", "--recount", "-", stdin=name.rstrip("\n") + "\n")
            else:
                self._place.git("apply", "--", name)
        except GitError as error:
            raise DoesNotApply(f"its patch does not apply: {str(error).splitlines()[-1]}") from None

    def _stage(self) -> str:
        self._place.git("add", "--all")
        if present := [name for name in self._also if (self._place.root / name).is_file()]:
            paths = (os.path.relpath((self._place.root / name).resolve(), self._place.root) for name in present)
            self._place.git("update-index", "--add", "--", *(path for path in paths if not path.startswith("..")))
        return self._place.git("write-tree").strip()

    def _freshen(self, old: str, new: str) -> list[str]:
        """Bytecode and mypy's cache go by a file's size and its date in whole seconds, so each version gets its own."""
        paths = self._place.git("diff-tree", "-r", "-z", "--name-only", old, new).split("\0")[:-1]
        self._stamp = max(self._stamp, self._clock()) + 1
        for path in (self._place.root / name for name in paths):
            if path.is_file() and not path.is_symlink():
                os.utime(path, (self._stamp, self._stamp))
        return paths


def _write_apart(path: Path, text: str) -> None:
    """To a new file, since the old one may be a hard link to the user's."""
    mode = path.stat().st_mode if path.exists() else None
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text, encoding="utf-8", errors="surrogateescape", newline="")
    if mode:
        path.chmod(mode)
