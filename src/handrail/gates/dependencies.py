"""Carry installed dependencies into another checkout, so that they refer to it and not to the original."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.gates.folders import remove_path
from handrail.repo.files import is_within

if TYPE_CHECKING:
    from handrail.gates.tree import Tree

_LARGEST_SCRIPT = 1_000_000  # bytes
_CACHES = (".cache", ".vite", ".vite-temp")
# The files in which a virtual environment spells out where it and its editable installs lie.
_WITH_PATHS = (
    "bin/*",
    "lib/*/site-packages/*.pth",
    "lib/*/site-packages/*.egg-link",
    "lib/*/site-packages/_*editable*.py",
    "lib/*/site-packages/*.dist-info/direct_url.json",
)


class OutOfTime(Exception):
    pass


class Move:
    """From one checkout to another."""

    def __init__(self, source: Path, target: Path, deadline: float = float("inf")) -> None:
        self.source, self.target, self._deadline = source, target, deadline
        self._mention = re.compile(re.escape(str(source)) + r"(?![^/\s'\":;])")

    def relocate(self, text: str) -> str:
        return self._mention.sub(lambda _: str(self.target), text)

    def copy(self, name: str, *, installed: bool = False, follow: bool = False) -> None:
        """A file, link or folder. What is in the target already stays.

        With `follow`, a link that leads out of the project becomes a copy, so that nothing is written through it.
        """
        (self.target / name).parent.mkdir(parents=True, exist_ok=True)
        self._copy(str(self.source / name), str(self.target / name), installed, follow)

    def mirror(self, name: str) -> None:
        """Make a folder of dependencies what it is in the source, whatever has happened to either since last time."""
        target = self.target / name
        if target.is_symlink() or target.is_file():
            target.unlink()
        target.mkdir(parents=True, exist_ok=True)
        if (self.source / name).is_dir():
            self._mirror(str(self.source / name), str(target))
        self.repoint(target)

    def repoint(self, folder: Path) -> None:
        for path in self._files_with_paths(folder):
            text = path.read_bytes().decode(errors="surrogateescape")
            if "\0" not in text and (moved := self.relocate(text)) != text:
                path.write_bytes(moved.encode(errors="surrogateescape"))

    def _files_with_paths(self, folder: Path) -> Iterator[Path]:
        globs = _WITH_PATHS if (folder / "pyvenv.cfg").exists() else (".bin/*",)
        for path in (path for glob in globs for path in folder.glob(glob)):
            # Through a link, this would edit somebody else's file.
            if path.resolve() == path and path.is_file() and path.stat().st_size <= _LARGEST_SCRIPT:
                yield path

    def _mirror(self, source: str, target: str) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime
        skipped = _CACHES if source.endswith("/node_modules") else (".git",)
        copies = {entry.name: entry for entry in os.scandir(target) if entry.name not in skipped}
        for entry in os.scandir(source):
            copy = copies.pop(entry.name, None)
            if entry.name in skipped or (copy and entry.name == "__pycache__"):
                continue
            if copy and copy.is_dir(follow_symlinks=False) and entry.is_dir(follow_symlinks=False):
                self._mirror(entry.path, copy.path)
            elif not (copy and self._is_same(entry, copy)):
                remove_path(f"{target}/{entry.name}")
                self._copy(entry.path, f"{target}/{entry.name}", installed=True, follow=False)
        for name in copies.keys() - {"__pycache__"}:
            remove_path(copies[name].path)

    def _is_same(self, original: os.DirEntry[str], copy: os.DirEntry[str]) -> bool:
        if original.is_symlink() or copy.is_symlink():
            return original.is_symlink() == copy.is_symlink() and os.readlink(copy) == self._link_target(original.path)
        ours, theirs = copy.stat(), original.stat()
        return (ours.st_mtime_ns, ours.st_size, ours.st_mode) == (theirs.st_mtime_ns, theirs.st_size, theirs.st_mode)

    def _copy(self, source: str, target: str, installed: bool, follow: bool) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime
        if os.path.islink(source) and not (follow and self._leads_out(source)):
            if not os.path.lexists(target):
                os.symlink(self._link_target(source), target)
        elif os.path.isdir(source):
            os.makedirs(target, exist_ok=True)
            skipped = (
                _CACHES if source.endswith("/node_modules") else (".git",) if installed else (".git", "__pycache__")
            )
            for name in os.listdir(source):
                if name not in skipped:
                    self._copy(f"{source}/{name}", f"{target}/{name}", installed, follow)
        elif os.path.isfile(source) and not os.path.lexists(target):
            shutil.copy2(source, target)  # never a hard link, through which a gate would write to the original

    def _leads_out(self, link: str) -> bool:
        real = Path(os.path.realpath(link))
        return real.exists() and not real.is_relative_to(self.source) and not Path(link).is_relative_to(real)

    def _link_target(self, link: str) -> str:
        written = os.readlink(link)
        meant = os.path.normpath(os.path.join(os.path.dirname(link), written))
        stays_inside = not os.path.isabs(written) and is_within(meant, str(self.source))
        return written if stays_inside else self.relocate(meant)


def installed_folders(tree: "Tree") -> list[str]:
    names = (name.rstrip("/") for name in tree.ignored)
    return [
        name
        for name in names
        if name.endswith(("node_modules", ".egg-info")) or os.path.exists(tree.top / name / "pyvenv.cfg")
    ]
