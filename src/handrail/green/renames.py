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


def renamed(text: str, renames: dict[str, str]) -> str:
    return re.sub(r"[\w$]+", lambda word: renames.get(word[0], word[0]), text)


def old_tests_carried_over(sides: Sides, renames: dict[str, str], *, with_new_imports: bool) -> Tree:
    """The new tree, but each test has the body that it had."""
    old, new = sides.old, sides.new
    added = [path for path in sides.test_code if path not in old.entries]
    texts: dict[str, str] = {}
    for path in (path for path in sides.test_code if path in old.entries):
        text = renamed(old.text(path), renames)
        place = (
            path
            if path in new.entries
            else _successor(text, [each for each in added if each not in texts], new) or path
        )
        if path in sides.inline_tests:
            text = new.text(place).removesuffix(inline_tests(new.text(place))) + inline_tests(text)
        elif with_new_imports and place in new.entries:
            text = _with_imports_of(new.text(place), text)
        texts[place] = text
    data = [path for path in sides.tests if not language_of(path) and path in old.entries]
    return with_texts(Mixed(new, old, data), texts)


def renames_in(sides: Sides) -> dict[str, str]:
    """Words that took another's place in the tests, and did so too in the code that now defines them."""
    code = [path for path in sides.changed if language_of(path) and not is_test(path)]
    old, new = ("\n".join(tree.text(path) for path in code) for tree in (sides.old, sides.new))
    old_words = {*_TOKEN.findall(old), *(Path(path).stem for path in code if path in sides.old.entries)}
    new_stems = {Path(path).stem for path in code if path not in sides.old.entries}
    in_code = {pair for path in code for pair in _replacements(sides.old.text(path), sides.new.text(path))}
    gone = old_words - set(_TOKEN.findall(new))
    in_tests = (pair for path in sides.test_code for pair in _replacements(sides.old.text(path), sides.new.text(path)))

    def is_new_name(word: str) -> bool:
        defined = (
            rf"\b(?:def|class|function|func|fn|const|let|type|struct|enum) (?:\(.*?\) )?{word}\b|\b{word}"
            r"(?: ?[:=][^=]|\(.*\) ?\{)"
        )
        return word not in old_words and word.isidentifier() and (word in new_stems or bool(re.search(defined, new)))

    pairs = {*in_code, *((a, b) for a, b in in_tests if a in gone)}
    return {a: b for a, b in sorted(pairs) if a.isidentifier() and is_new_name(b) and not _is_still_defined(a, new)}


def _is_still_defined(word: str, code: str) -> bool:
    return bool(re.search(rf"\b(?:def|class|function|func|fn) {word}\b", code))


def _replacements(old: str, new: str) -> Iterator[tuple[str, str]]:
    before, after = old.split("\n"), new.split("\n")
    for tag, a1, a2, b1, b2 in SequenceMatcher(None, before, after).get_opcodes():
        if tag == "replace" and a2 - a1 + b2 - b1 < 200:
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
