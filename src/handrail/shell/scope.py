"""What one shell process knows, and the builtins that change it."""

from __future__ import annotations

import os

from handrail.model.events import UNKNOWN
from handrail.shell.disk import locate
from handrail.shell.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.disk import Disk
    from handrail.shell.syntax import Node


DECLARATIONS = ("export", "declare", "typeset", "local", "readonly")
BUILTINS = frozenset(
    (*DECLARATIONS, *"cd pushd popd read unset mapfile readarray set : true false test [ [[ sleep".split())
)


class Scope:
    def __init__(self, cwd: str, variables: dict[str, list[str]]) -> None:
        self.variables = variables
        self.functions: dict[str, Node] = {}
        self.folders: list[str] = []
        self.variables["PWD"] = [cwd]

    @property
    def cwd(self) -> str:
        return "".join(self.variables.get("PWD", UNKNOWN))

    def move(self, folder: str) -> None:
        known = locate(folder.replace("..", "."), self.cwd)
        path = os.path.normpath(os.path.join(self.cwd, folder)) if known else folder if UNKNOWN in folder else UNKNOWN
        self.variables.update(OLDPWD=[self.cwd], PWD=[path])

    def fork(self) -> Scope:
        child = Scope(self.cwd, dict(self.variables))
        child.functions, child.folders = dict(self.functions), list(self.folders)
        return child

    def read_into(self, args: list[str], line: str) -> None:
        names = Options(args, "-d -p -t -n -u -a").operands or ["REPLY"]
        values = [UNKNOWN] * len(names) if line == UNKNOWN else [*line.split(None, len(names) - 1), *[""] * len(names)]
        self.variables.update({name: [value] for name, value in zip(names, values, strict=False)})

    def run_builtin(self, name: str, args: list[str], disk: Disk, *, checked: bool) -> bool | None:
        """Whether it succeeds, if that is known. A `cd` whose status is `checked` is taken to."""
        if name in ("cd", "pushd"):
            folder = next(iter(Options(args).operands), None)
            if folder in (None, "-"):
                folder = "".join(self.variables.get("OLDPWD" if folder else "HOME", UNKNOWN))
            if not checked and _test(["-d", folder or "."], self.cwd, disk) is False:
                return False
            if name == "pushd":
                self.folders.append(self.cwd)
            self.move(folder or ".")
        elif name == "popd":
            self.move(self.folders.pop() if self.folders else UNKNOWN)
        elif name in ("read", "unset", "mapfile", "readarray"):
            self.read_into(args, UNKNOWN)
        elif name == "set" and args[:1] == ["--"]:
            self.variables["@"] = args[1:]
        elif name in ("test", "[", "[["):
            return _test(args[:-1] if name == "[" else args, self.cwd, disk)
        return {"true": True, "false": False}.get(name)


def _test(args: list[str], cwd: str, disk: Disk) -> bool | None:
    """Only whether a file exists, as in `[ -f .env ] || cp .env.example .env`."""
    negated = args[:1] == ["!"]
    if negated:
        args = args[1:]
    option, *words = args or [""]
    kinds = {"-f": ("file",), "-d": ("folder",), "-e": ("file", "folder")}.get(option)
    path = locate(words[0], cwd) if len(words) == 1 else None
    if not (kinds and path and disk.certain and UNKNOWN not in path and disk.kind(cwd)):
        return None
    return (disk.kind(path) in kinds) != negated
