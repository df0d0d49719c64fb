"""Read one word of a command line into its parts: text, parameters and substitutions."""

from __future__ import annotations

import re

from handrail.shell.syntax import Opaque, Parameter, Substitution, Text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.syntax import Node, Part, Word


WORD_ENDS = " \t\n;&|<>()"
MAX_DEPTH = 40
MAX_PIECES = 20_000
_SPECIAL = re.compile(r"""[ \t\n;&|<>()'"`$\\}]""")
_OPERATORS = (":-", ":=", ":+", ":?", "##", "%%", "//", "-", "=", "+", "?", "#", "%", "/")


class Budget:
    """Bounds the work on one command line. Past it, the rest is left unread."""

    def __init__(self, max_depth: int = MAX_DEPTH) -> None:
        self.pieces, self.depth, self.max_depth, self.complete = MAX_PIECES, 0, max_depth, True

    def spend(self, pieces: int = 1) -> bool:
        self.pieces -= pieces
        if self.pieces < 0 or self.depth > self.max_depth:
            self.exhaust()
        return self.pieces >= 0

    def exhaust(self) -> None:
        self.pieces, self.complete = -1, False


class WordReader:
    def __init__(self, text: str, budget: Budget) -> None:
        self.text, self.at, self.budget = text, 0, budget

    def script(self, *, nested: bool = False) -> Node:
        """Read commands up to the end or, if `nested`, up to an unmatched `)`."""
        raise NotImplementedError

    def more(self) -> bool:
        return self.at < len(self.text) and self.budget.spend()

    def take(self, literal: str) -> bool:
        found = self.text.startswith(literal, self.at)
        if found:
            self.at += len(literal)
        return found

    def word(self, ends: str = WORD_ENDS, *, quoted: bool = False) -> Word:
        parts: list[Part] = []
        self.budget.depth += 1
        while self.more() and (char := self.text[self.at]) not in ends:
            self.at += 1
            if char == "\\":
                parts += self._escape(quoted, ends)
            elif char == "$":
                parts += self._dollar(quoted)
            elif char == "`":
                parts.append(self._backticks(quoted))
            elif char == "'" and not quoted:
                parts.append(Text(True, self._until("'", escapes=False)))
            elif char == '"' and (not quoted or ends == "}"):
                parts += self.word('"', quoted=True) or (Text(True, ""),)
                self.take('"')
            else:
                parts.append(Text(quoted, char + self._plain(quoted)))
        self.budget.depth -= 1
        return tuple(parts)

    def _plain(self, quoted: bool) -> str:
        special = re.compile(r'["`$\\}]') if quoted else _SPECIAL
        start = self.at
        found = special.search(self.text, start)
        self.at = found.start() if found else len(self.text)
        return self.text[start : self.at]

    def _escape(self, quoted: bool, ends: str) -> Word:
        char = self.text[self.at : self.at + 1]
        self.at += 1
        if char == "\n":
            return ()
        return (Text(True, "\\" + char if quoted and char not in "$`\\" + ends else char),)

    def _until(self, closer: str, *, escapes: bool) -> str:
        start = self.at
        if escapes:
            self.scan(rf"(?s:[^\\{closer}]++|\\.)*+")
        else:
            self.at = end if (end := self.text.find(closer, start)) >= 0 else len(self.text)
        self.at += 1
        return self.text[start : self.at - 1]

    def _backticks(self, quoted: bool) -> Part:
        body = re.sub(r"\\([`$\\])", r"\1", self._until("`", escapes=True))
        return Substitution(quoted, type(self)(body, self.budget).script())

    def _dollar(self, quoted: bool) -> Word:
        if self.text.startswith("((", self.at) and (arithmetic := self.arithmetic()):
            return (arithmetic,)
        if self.take("("):
            return (Substitution(quoted, self.script(nested=True)),)
        if self.take("{"):
            return (self._braced(quoted),)
        if not quoted and self.take("'"):
            return (Text(True, unescape(self._until("'", escapes=True))),)
        if not quoted and self.text.startswith('"', self.at):
            return ()
        name = self.scan(r"[A-Za-z_]\w*|[\d@*#?$!-]")
        return (Parameter(quoted, name) if name else Text(True, "$"),)

    def scan(self, pattern: str) -> str:
        found = re.compile(pattern, re.ASCII).match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found[0] if found else ""

    def _braced(self, quoted: bool) -> Part:
        name = self.scan(r"\w+|[@*]")
        self.take("[@]")
        operator = next((operator for operator in _OPERATORS if self.take(operator)), "")
        operand = self.word("}", quoted=quoted and not operator.startswith(("#", "%", "/")))
        self.take("}")
        return (
            Parameter(quoted, name, operator, operand) if name and (operator or not operand) else Opaque(True, operand)
        )

    def arithmetic(self) -> Part | None:
        """Read `((...))`, unless it turns out to be two nested subshells."""
        depth = 0
        for bracket in re.compile(r"[()]").finditer(self.text, self.at + 1, self.at + 500):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0:
                if not self.text.startswith(")", bracket.end()):
                    break
                inner = self.text[self.at + 2 : bracket.start()]
                self.at = bracket.end() + 1
                return Opaque(True, type(self)(inner, self.budget).word("", quoted=True))
        return None


def unescape(text: str) -> str:
    """Backslash escapes, as in `$'...'`, `printf` and `echo -e`."""

    def character(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "01234567":
            return chr(int(code, 8))
        if len(code) > 1:
            return chr(int(code[1:], 16))
        return dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True)).get(code, match[0])

    return re.sub(r"\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|.)", character, text) if "\\" in text else text
