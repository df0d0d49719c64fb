"""One program as the tables in `programs` see it: its arguments, its input, and the ways it can change files.

The look-up of its handler is here too, since a module of its own would slow every hook.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence

from handrail.model.events import UNKNOWN, Effect, FileChange
from handrail.model.record import Record
from handrail.shell.disk import locate
from handrail.shell.programs import MODULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from handrail.shell.disk import Disk

    Handler: TypeAlias = Callable[["Process"], "Stream | None"]


_MODULE_OF = {name: module for module, names in MODULES.items() for name in names.split()}
_DISKS = tuple(f"/dev/{name}" for name in "sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper/".split())


class Stream(Record):
    """What flows through a pipe. A listing of files is worked out only if something acts on it."""

    literal: str = UNKNOWN
    compute: Callable[[], str] | None = None

    def text(self) -> str:
        return self.compute() if self.compute else self.literal

    def lines(self) -> list[str]:
        return [line for line in self.text().replace("\0", "\n").split("\n") if line]


def listing(compute: Callable[[], Sequence[str]]) -> Stream:
    return Stream(UNKNOWN, lambda: "".join(f"{line}\n" for line in compute()))


def joined(streams: Sequence[Stream]) -> Stream:
    literal = "".join(stream.literal for stream in streams)
    if not any(stream.compute for stream in streams):
        return Stream(literal)
    return Stream(literal, lambda: "".join(stream.text() for stream in streams))


class Process(Record):
    name: str
    args: list[str]
    cwd: str
    stdin: Stream
    disk: Disk
    spawn: Callable[[list[str], str], Stream]  # runs another program in a folder

    def path(self, word: str) -> str | None:
        return locate(word, self.cwd)

    def kind(self, word: str) -> str:
        return self.disk.kind(self.path(word) or "")

    def within(self, folder: str | None) -> Process:
        return self.replace(cwd=self.path(folder) or UNKNOWN) if folder else self

    def change(self, word: str, **details: Any) -> None:
        path = self.path(word)
        if path and not (path.startswith(("/dev/", "/proc/")) and not path.startswith("/dev/shm/")):
            self.disk.record(FileChange(path, **details))
        elif path and path.startswith(_DISKS) and details.get("kind") != "chmod":
            self.effect("device", path)

    def effect(self, kind: str, name: str = "", target: str = "") -> None:
        if UNKNOWN not in self.cwd:
            self.disk.effects.append(Effect(kind, self.cwd, len(self.disk.changes), name, target))

    def sweep(self, word: str = "") -> None:
        """Destroy we know not what, below a folder if that at least is known."""
        path = self.path(word) or ""
        self.disk.sweep("" if UNKNOWN in path else path)

    def write(self, word: str, content: str = UNKNOWN, *, append: bool = False) -> None:
        # An unknown piece reads as the template that it was, and so as no password.
        known = content.replace(UNKNOWN, "${}") if content.strip(UNKNOWN + "\n") or UNKNOWN not in content else None
        self.change(word, kind="append" if append else "write", content=known)

    def rewrite(self, word: str, fragment: str = "", *, through: bool = True) -> None:
        """Edit a file in place, putting `fragment` into it."""
        if self.kind(word) != "folder":
            self.change(word, fragment=fragment.replace(UNKNOWN, "${}") or None, through=through, in_place=True)

    def delete(self, word: str, *, recursive: bool = False, kind: str = "delete", moved: bool = False) -> None:
        path = self.path(word) or ""
        is_link = os.path.islink(path) and not word.endswith(("/", "/."))
        is_folder = self.disk.kind(path) == "folder" and not is_link
        if recursive or not is_folder:
            tree = recursive and not is_link and self.kind(word) != "file"
            self.change(word, kind=kind, tree=tree, through=is_folder, moved=moved)

    def copy(
        self, source: str, target: str, *, through: bool = True, skip: Callable[[str], bool] = lambda _: False
    ) -> None:
        """Copy a file, or everything in a folder, to exactly `target`."""
        origin, destination = self.path(source), self.path(target)
        if origin and destination and self.disk.kind(origin) == "folder":
            files = [name for name, is_folder in self.disk.walk(origin, lambda name: not skip(name)) if not is_folder]
            self.disk.make_folder(destination)
            for name in (name for name in files if not skip(name)):
                self.change(os.path.join(destination, name), source=os.path.join(origin, name), through=through)
        else:
            self.change(target, source=origin, through=through)


def handler_for(name: str) -> Handler | None:
    if name not in _MODULE_OF:
        return None
    module = f"handrail.shell.programs.{_MODULE_OF[name]}"
    __import__(module)
    handler: Handler = sys.modules[module].HANDLERS[name]
    return handler


def may_write(name: str) -> bool:
    return _MODULE_OF.get(name, "printers") != "printers"
