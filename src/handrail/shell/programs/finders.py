"""`find` and `xargs`: programs that choose files for another program."""

from __future__ import annotations

import os
from collections.abc import Callable
from fnmatch import fnmatchcase

from handrail.model.events import UNKNOWN
from handrail.shell.options import Options
from handrail.shell.process import Stream, joined, listing, may_write
from handrail.shell.wrappers import SHELLS, program_name, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias

    from handrail.shell.process import Process

    Test: TypeAlias = Callable[[str], bool | None]  # None where we cannot tell


_RUNNERS = ("-exec", "-execdir", "-ok")
_WITHOUT_VALUE = (
    "-depth -xdev -mount -follow -noleaf -true -print -print0 -prune -delete -empty -quit -ls -readable -writable"
    " -executable -false"
)


def _acts_on_files(argv: list[str]) -> bool:
    while argv and (unwrapped := unwrap(argv)):
        argv = unwrapped[0]
    return bool(argv) and (may_write(program_name(argv[0])) or program_name(argv[0]) in SHELLS)


def _xargs(process: Process) -> Stream:
    options = Options(process.args, "-I -J -n -P -L -d -s -E -a --max-args --delimiter", attached="-i", in_order=True)
    argv, mark = options.operands or ["echo"], options.value("-I -J -i --replace")

    def run(items: list[str]) -> Stream:
        if mark is not None:
            runs = [[arg.replace(mark or "{}", item) for arg in argv] for item in items]
        else:
            size = options.value("-n -L --max-args") or ""
            step = max(int(size) if size.isdigit() else len(items), 1)
            runs = [argv + items[start : start + step] for start in range(0, len(items), step)]
        return joined([process.spawn(each, process.cwd) for each in runs])

    def items() -> list[str]:
        lines = [UNKNOWN] if options.has("-a") else process.stdin.lines()
        whole = mark is not None or options.has("-0 --null -d --delimiter")
        return lines if whole else [word for line in lines for word in line.split()]

    if _acts_on_files(argv):
        return run(items())
    run([UNKNOWN])
    return Stream(compute=lambda: run(items()).text())


def _find(process: Process) -> Stream:
    search = _Search(process)
    if "-delete" in process.args or any(map(_acts_on_files, search.commands)):
        search.run()
        deletes = "-delete" in process.args or not {"rm", "shred", "unlink"}.isdisjoint(process.args)
        for top in search.tops or ["."] if deletes else ():
            if search.is_unsure or process.disk.entries_left <= 0 or not process.kind(top):
                process.sweep(top)
        return Stream()
    for argv in search.commands:
        process.spawn([arg.replace("{}", UNKNOWN) for arg in argv], process.cwd)
    return Stream() if search.commands or "-printf" in process.args else listing(search.run)


class _Search:
    """One `find`. An action is taken only for files that certainly pass the tests before it."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.rest = [arg for arg in reversed(process.args) if arg not in ("-H", "-L", "-P", "-E")]
        self.tops: list[str] = []
        while self.rest and not self.rest[-1].startswith(("-", "(", "!")):
            self.tops.append(self.rest.pop())
        self.commands: list[list[str]] = []
        self.printed: list[str] = []
        self.pruned: set[str] = set()
        self.is_unsure = False  # of some file, it could not tell
        self.limits = {"-mindepth": 0, "-maxdepth": 1000}
        self.test: Test = self._any() if len(self.rest) < 200 else lambda _: None

    def run(self) -> list[str]:
        self.printed = []
        for top in self.tops or ["."]:
            if not self.process.kind(top):
                if UNKNOWN in top:
                    self.printed.append(UNKNOWN)
                continue
            self._visit(top, 0)

            def enter(name: str, top: str = top) -> bool:
                return name.count("/") + 1 < self.limits["-maxdepth"] and os.path.join(top, name) not in self.pruned

            if top not in self.pruned and self.limits["-maxdepth"]:
                for name, _ in self.process.disk.walk(self.process.path(top) or "", enter):
                    self._visit(os.path.join(top, name), name.count("/") + 1)
        return self.printed

    def _visit(self, word: str, depth: int) -> None:
        passes = depth >= self.limits["-mindepth"] and self.test(word)
        self.is_unsure |= passes is None
        if passes and not {"-print", "-print0"} & set(self.process.args):
            self.printed.append(word)

    def _any(self) -> Test:
        tests = [self._all()]
        while self.rest and self.rest[-1] in ("-o", "-or"):
            self.rest.pop()
            tests.append(self._all())
        return lambda word: next((result for test in tests if (result := test(word)) is not False), False)

    def _all(self) -> Test:
        tests = []
        while self.rest and self.rest[-1] not in ("-o", "-or", ")"):
            tests.append(self._primary())
        return lambda word: next((result for test in tests if not (result := test(word))), True)

    def _primary(self) -> Test:
        name = self.rest.pop() if self.rest else "-true"
        if name in ("!", "-not"):
            inner = self._primary()
            return lambda word: None if (result := inner(word)) is None else not result
        if name == "(":
            inner = self._any()
            del self.rest[-1:]
            return inner
        if name in _RUNNERS:
            argv = []
            while self.rest and (arg := self.rest.pop()) not in (";", "+"):
                argv.append(arg)
            if argv:
                self.commands.append(argv)
            return lambda word: self._execute(argv, word, in_place=name == "-execdir")
        value = "" if name in ("-a", "-and", *_WITHOUT_VALUE.split()) or not self.rest else self.rest.pop()
        if name in self.limits and value.isdigit():
            self.limits[name] = int(value)
        if name in ("-fprint", "-fprint0", "-fls"):
            self.process.write(value)
        return lambda word: self._apply(name, value, word)

    def _execute(self, argv: list[str], word: str, *, in_place: bool) -> bool | None:
        process = self.process.within(os.path.dirname(word)) if in_place else self.process
        word = f"./{os.path.basename(word)}" if in_place else word
        if argv[:1] == ["grep"]:  # a test, as in `-exec grep -q x {} \; -delete`
            return (
                None
                if (found := process.spawn(["grep", "-l", *argv[1:-1], word], process.cwd).text()).startswith(UNKNOWN)
                else bool(found)
            )
        if argv:
            process.spawn([arg.replace("{}", word) for arg in argv], process.cwd)
        return True if _acts_on_files(argv) else None

    def _apply(self, name: str, value: str, word: str) -> bool | None:
        subject = os.path.basename(word.rstrip("/")) if name.endswith("name") and name != "-wholename" else word
        match name:
            case "-name" | "-path" | "-wholename":
                return None if UNKNOWN in value else fnmatchcase(subject, value)
            case "-iname" | "-ipath":
                return None if UNKNOWN in value else fnmatchcase(subject.lower(), value.lower())
            case "-type":
                is_link = os.path.islink(self.process.path(word) or "")
                return ("l" if is_link else "d" if self.process.kind(word) == "folder" else "f") in value
            case "-prune":
                self.pruned.add(word)
            case "-print" | "-print0":
                self.printed.append(word)
            case "-delete":
                self.process.delete(word)
            case "-empty" | "-newer" | "-mtime" | "-mmin":
                return self._by_status(name, value, word)
            case _:
                return name in ("-a", "-and", "-true", "-depth", "-xdev", *self.limits) or None
        return True

    def _by_status(self, name: str, value: str, word: str) -> bool | None:
        try:
            status = os.lstat(self.process.path(word) or "")
            if name == "-empty":
                return not status.st_size
            if name == "-newer":
                return status.st_mtime > os.stat(self.process.path(value) or "").st_mtime
            age = (self.process.disk.env.clock() - status.st_mtime) // (60 if name == "-mmin" else 86400)
            return age > int(value) if value[0] == "+" else age < -int(value) if value[0] == "-" else age == int(value)
        except (OSError, ValueError, IndexError):
            return None


HANDLERS = {"find": _find, "xargs": _xargs}
