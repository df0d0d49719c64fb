"""The file system as a command line finds it, and the changes that the line has made so far."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator

from handrail.model.context import Environment
from handrail.model.events import UNKNOWN, Effect, FileChange
from handrail.repo.files import kind_of

_MAX_ENTRIES = 20_000


class Disk:
    def __init__(self, env: Environment) -> None:
        self.env = env
        self.changes: list[FileChange] = []
        self.effects: list[Effect] = []
        self.certain = True  # until a program runs whose effects we do not know
        self.entries_left = _MAX_ENTRIES
        self.was_cut = False  # something was too large to follow
        self._made: dict[str, str] = {}  # what the line has created ("file", "folder") or removed ("")
        self._latest: dict[str, int] = {}

    def record(self, change: FileChange) -> None:
        index = self._latest.get(change.path)
        earlier = None if index is None else self.changes[index]
        if index is not None and earlier and earlier.content is not None and change.kind == "append" and change.content:
            self.changes[index] = earlier.replace(content=earlier.content + change.content)
            return
        self._latest[change.path] = len(self.changes)
        self.changes.append(change)
        if change.kind != "chmod":
            self._made[change.path] = "" if change.kind in ("delete", "shelve") else "file"

    def sweep(self, folder: str) -> None:
        if not any(each.kind == "sweep" and each.name == folder for each in self.effects):
            self.effects.append(Effect("sweep", folder, len(self.changes), folder))

    def make_folder(self, path: str) -> None:
        while path != "/" and not self.kind(path):
            self._made[path], path = "folder", os.path.dirname(path)

    def kind(self, path: str) -> str:
        """Either "file" or "folder", or empty if there is nothing. Symlinks are followed."""
        return self._made[path] if path in self._made else self.kind_before(path)

    def kind_before(self, path: str) -> str:
        return kind_of(path)

    def listing(self, folder: str) -> list[str]:
        try:
            return os.listdir(folder)
        except OSError:
            return []

    def git_paths(self, folder: str, command: str, *args: str) -> list[str]:
        return self.env.git(folder).paths(command, *args)

    def git_would_clean(self, folder: str, *args: str) -> list[str]:
        git = self.env.git(folder).with_variables(LC_ALL="C").with_config("core.quotePath=true")
        lines = git.line("clean", "--dry-run", *args).split("\n")
        names = (line.removeprefix("Would remove ") for line in lines if line.startswith("Would remove "))
        # It has no `-z`, and quotes unusual names as C does.
        return [
            os.fsdecode(name[1:-1].encode().decode("unicode_escape").encode("latin-1")) if name[0] == '"' else name
            for name in names
        ]

    def names(self, folder: str) -> list[str]:
        names = set(self.listing(folder) if self.entries_left > 0 else ())
        self.entries_left -= len(names) + len(self._made) // 10 + 1
        for path, kind in self._made.items() if self.entries_left > 0 else ():
            if os.path.dirname(path) == folder:
                (names.add if kind else names.discard)(os.path.basename(path))
        return sorted(names)

    def walk(self, top: str, enter: Callable[[str], bool] = lambda _: True) -> Iterator[tuple[str, bool]]:
        """Each path below `top`, relative to it, and whether it is a folder. Shallow ones come first."""
        folders = deque([""])
        while folders:
            folder = folders.popleft()
            for name in self.names(os.path.join(top, folder) if folder else top):
                relative = os.path.join(folder, name)
                path = os.path.join(top, relative)
                is_folder = self.kind(path) == "folder" and not os.path.islink(path)
                yield relative, is_folder
                if is_folder and enter(relative):
                    folders.append(relative)

    def glob(self, pattern: str, cwd: str) -> list[str]:
        from fnmatch import fnmatchcase

        if not locate(pattern, cwd) or UNKNOWN in pattern or len(pattern) > 1000:
            return []
        found = ["/" if pattern.startswith("/") else ""]
        for piece in filter(None, pattern.split("/")):
            if not set(piece) & set("*?["):
                found = [os.path.join(start, piece) for start in found]
                continue
            found = [
                os.path.join(start, name)
                for start in found
                for name in self.names(locate(start or ".", cwd) or "")
                if fnmatchcase(name, piece) and (piece[0] == "." or name[0] != ".")
            ]
        wanted = ("folder",) if pattern.endswith("/") else ("file", "folder")
        suffix = "/" if pattern.endswith("/") else ""
        return [path + suffix for path in found if self.kind(locate(path, cwd) or "") in wanted]


def locate(word: str, cwd: str) -> str | None:
    """The absolute path that a word names, or None if not even its start is known."""
    path = os.path.join(cwd, word)
    if not word or word.startswith(UNKNOWN) or not path.startswith("/") or "\0" in path or len(path) > 4096:
        return None
    path = path.encode(errors="replace").decode()
    before, dots, after = f"{path}/".rpartition("/../")
    if dots:  # `..` leaves a symlink's target, not the folder that the link is in
        path = "" if UNKNOWN in before else os.path.join(os.path.realpath(before + dots), after)
    return "/" + os.path.normpath(path).lstrip("/") if path else None
