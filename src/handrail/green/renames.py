"""Carry the old tests across what was only renamed or moved, so that they can still be run on the new code."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from handrail.gates.layout import is_test, language_of
from handrail.gates.mixed import Mixed, with_texts
from handrail.gates.tree import Tree
from handrail.green.sides import Sides, inline_tests

_TOKEN = re.compile(r"[\w$]+|\S")
_IMPORT = re.compile(
    r"(?m)^(?:from [\w.]+ import (?:\([^)]*\)|.*)|import \([^)]*\)|import [^;\"'`]*?\bfrom [\"'].*|import .*"
    r"|(?:const|let|var) [^=;]*= require\(.*|use [^;]*;)\n?"
)
_DEFINES = (
    r"\b(?:def|class|function|func|fn|const|let|type|struct|enum) (?:\(.*?\) )?{0}\b|\b{0}(?: ?[:=][^=]|\(.*\) ?\{{)"
)
_LONGEST_HUNK = 200  # lines


class Renames:
    """What the change to the code says: which names took another's place, and which modules it has touched."""

    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        code = [path for path in sides.changed if language_of(path) and not is_test(path)]
        old, new = ("\n".join(tree.text(path) for path in code) for tree in (sides.old, sides.new))
        old_words, new_words = set(_TOKEN.findall(old)), set(_TOKEN.findall(new))
        in_code, in_tests = (
            {pair for path in paths for pair in _replacements(sides.old.text(path), sides.new.text(path))}
            for paths in (code, sides.test_code)
        )
        # Where a definition has moved as well, the code's diff pairs nothing.
        pairs = in_code | {(a, b) for a, b in in_tests if a in old_words - new_words and b not in old_words}
        self._names = {
            a: b
            for a, b in sorted(pairs)
            if a.isidentifier() and b.isidentifier() and (b not in old_words or a not in new_words)
            if re.search(_DEFINES.format(b), new) and not re.search(rf"\b(?:def|class|function|func|fn) {a}\b", new)
        }
        self._modules = {part for path in code for part in Path(path).with_suffix("").parts}

    def applied_to(self, text: str) -> str:
        return re.sub(r"[\w$]+", lambda word: self._names.get(word[0], word[0]), text)

    def old_tests(self, *, with_new_imports: bool) -> Tree:
        """The new tree, but each test has the body that it had."""
        sides, old, new = self._sides, self._sides.old, self._sides.new
        added = [path for path in sides.test_code if path not in old.entries]
        texts: dict[str, str] = {}
        for path in (path for path in sides.test_code if path in old.entries):
            text = self.applied_to(old.text(path))
            place = (
                path if path in new.entries else _successor(text, [each for each in added if each not in texts], new)
            )
            text = self._following(old.text(path), new.text(place or path))
            if path in sides.inline_tests:
                text = new.text(place or path).removesuffix(inline_tests(new.text(place or path))) + inline_tests(text)
            elif with_new_imports and place:
                text = _with_imports_of(new.text(place), text)
            texts[place or path] = text
        data = [path for path in sides.tests if not language_of(path) and path in old.entries]
        return with_texts(Mixed(new, old, data), texts)

    def _following(self, old: str, new: str) -> str:
        """A line that the new file has too, but for such names, is taken from there: a word may mean two things."""
        lines = {self._outline(line): line for line in new.split("\n")}
        kept = set(new.split("\n"))
        return "\n".join(
            line if line in kept else lines.get(self._outline(line), self.applied_to(line)) for line in old.split("\n")
        )

    def _outline(self, line: str) -> str:
        return re.sub(
            r"[\w$]+(?=\.|::)", lambda word: "" if word[0] in self._modules else word[0], self.applied_to(line)
        )


def _replacements(old: str, new: str) -> Iterator[tuple[str, str]]:
    before, after = old.split("\n"), new.split("\n")
    for tag, a1, a2, b1, b2 in SequenceMatcher(None, before, after).get_opcodes():
        if tag == "replace" and a2 - a1 + b2 - b1 < _LONGEST_HUNK:
            a, b = (_TOKEN.findall("\n".join(lines)) for lines in (before[a1:a2], after[b1:b2]))
            edits = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
            yield from ((a[i1], b[j1]) for tag, i1, i2, j1, j2 in edits if tag == "replace" and i2 - i1 == j2 - j1 == 1)


def _successor(text: str, added: list[str], new: Tree) -> str | None:
    lines = set(text.split("\n"))
    shares = {path: len(lines & set(new.text(path).split("\n"))) / len(lines) for path in added}
    return max((path for path, share in shares.items() if share > 0.5), key=shares.__getitem__, default=None)


def _with_imports_of(new: str, old: str) -> str:
    first = _IMPORT.search(old)
    if not first:
        return old
    return old[: first.start()] + "".join(_IMPORT.findall(new)) + _IMPORT.sub("", old[first.start() :])
