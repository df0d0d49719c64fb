"""Split a program's arguments into options and operands, as getopt would."""

from __future__ import annotations

from collections.abc import Sequence

GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env"  # those before the subcommand that take a value


class Options:
    """`valued` names the options that take a value, as in "-o --output". `attached` ones take it only unspaced."""

    def __init__(self, args: Sequence[str], valued: str = "", *, attached: str = "", in_order: bool = False) -> None:
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.separator: int | None = None  # how many operands came before `--`
        self._valued, self._attached = valued.split(), attached.split()
        rest = list(reversed(args))
        while rest:
            arg = rest.pop()
            if arg == "--":
                self.separator = len(self.operands)
                break
            if arg.startswith("-") and arg != "-":
                self._option(arg, rest)
            else:
                self.operands.append(arg)
                if in_order:
                    break
        self.operands += reversed(rest)

    def _option(self, arg: str, rest: list[str]) -> None:
        name, equals, value = arg.partition("=")
        if arg.startswith("--") or (len(name) > 2 and name in self._valued):
            self.given.append((name, rest.pop() if rest and not equals and name in self._valued else value))
            return
        for end, letter in enumerate(arg[1:], 2):
            name, value = f"-{letter}", arg[end:]
            if name in self._valued or name in self._attached:
                self.given.append((name, rest.pop() if rest and not value and name in self._valued else value))
                return
            self.given.append((name, ""))

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def value(self, names: str) -> str | None:
        return next(reversed(self.values(names)), None)

    def has(self, names: str) -> bool:
        return bool(self.values(names))
