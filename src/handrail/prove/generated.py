"""Make defects from a project's own source. Each leaves the syntax whole."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from pathlib import Path

from ast_grep_py import SgNode, SgRoot

from handrail.gates.layout import is_test, language_of
from handrail.gates.tree import Tree
from handrail.model.checks import TESTS
from handrail.model.record import Json

_FILES_READ, _FILES_APPENDED_TO, _LARGEST_FILE = 40, 3, 300_000
_WORD = re.compile(r"[A-Za-z_]\w{2,}")
# With a condition turned round, such code might reach beyond the workspace.
_RISKY = re.compile(
    r"(?i)rmtree|unlink|remove_?(?:all|dir|file)|os\.remove|\brm(?:sync|dir)?\b|kill|subprocess|system\(|exec|spawn"
)
_RETURNS = ("return_statement", "return_expression")
_NUMBERS = ("integer", "number", "int_literal", "integer_literal")


@dataclass(frozen=True)
class Generated:
    name: str
    path: str
    text: str  # all of the file, with the defect


def family_of(path: str) -> str:
    """JavaScript and TypeScript share their tools."""
    return str(_rules(language_of(path))["family"]) if language_of(path) else ""


def generate(kind: str, tree: Tree, sources: list[str], tests: list[str]) -> Iterator[Generated]:
    """The likeliest to be caught first: those in the files and functions that the tests name most."""
    words = Counter(word for path in tests[:300] for word in _WORD.findall(tree.text(path)))
    by_name = sorted(sources, key=lambda path: (-words[_stem(path)], path.count("/")))[: _FILES_READ * 5]
    texts = {path: text for path in by_name if 0 < len(text := tree.text(path)) < _LARGEST_FILE and _is_utf8(text)}
    paths = sorted(texts, key=lambda path: -min(words[_stem(path)], 1) * 10**6 - len(texts[path]))
    if kind == TESTS:
        words.update(
            word
            for path in paths
            if path.endswith(".rs")
            for word in _WORD.findall(texts[path].partition("#[cfg(test)]")[2])
        )
        found = [each for path in paths[:_FILES_READ] for each in _changes_by_function(path, texts[path])]
        ranked = (changes for _, changes in sorted(found, key=lambda each: -words[each[0]]))
        by_round = zip_longest(*list(ranked)[:8])
        yield from (change for changes in by_round for change in changes if change)
    else:
        # In a mixed project, a type checker may look only at the typed files.
        for path in sorted(paths, key=lambda path: language_of(path) == "javascript")[:_FILES_APPENDED_TO]:
            for name, addition in _rules(language_of(path))[kind].items():
                yield Generated(f"{name} in {path}", path, texts[path] + addition)


def _changes_by_function(path: str, text: str) -> Iterator[tuple[str, list[Generated]]]:
    rules, root = _rules(language := language_of(path)), SgRoot(text, language_of(path)).root()
    functions = root.find_all(any=[{"kind": kind} for kind in rules["functions"]])
    for function in (each for each in functions if not _RISKY.search(each.text()) and not _is_rust_test(each)):
        changes = []
        for node, replacement in list(_edits(function, rules))[:3]:
            changed = root.commit_edits([node.replace(replacement)])
            if _errors(SgRoot(changed, language).root()) <= _errors(root):
                old = " ".join(node.text().split())[:30]
                changes.append(
                    Generated(f"`{old}` made `{replacement}` in {path}:{node.range().start.line + 1}", path, changed)
                )
        if changes:
            name = function.field("name") or ((parent := function.parent()) and parent.field("name"))
            yield name.text() if name else _stem(path), changes


def _edits(function: SgNode, rules: Json) -> Iterator[tuple[SgNode, str]]:
    """Its last return value, then its operators, then its literals."""
    data = _data()
    values = [each for node in _within(function, _RETURNS) for each in node.children()[1:2] if each.is_named()]
    if "returns" in rules:
        yield from [(each, rules["returns"]) for each in values if each.text() not in ("None", "null", "undefined")][
            -1:
        ]
    for node in _within(function, rules["operators"]):
        parts = node.children()
        # Only numbers can be subtracted, and a compiler would say so.
        is_typed_sum = "returns" not in rules and parts[1].kind() == "+" and '"' in node.text()
        if len(parts) == 3 and parts[1].kind() in data["swaps"] and not is_typed_sum:
            yield parts[1], data["swaps"][parts[1].kind()]
    for node in _within(function, (*_NUMBERS, *data["literals"])):
        if node.text().isdecimal() or node.text() in data["literals"]:
            yield node, data["literals"].get(node.text()) or str(int(node.text()) + 1)
    for node in _within(function, ("interpreted_string_literal", "string_literal")):
        yield node, node.text().replace('"', '"planted ', 1)


def _within(node: SgNode, kinds: tuple[str, ...]) -> Iterator[SgNode]:
    pending = [node]
    while pending:
        if (found := pending.pop()).kind() in kinds:
            yield found
        pending += reversed(found.children())


def _is_rust_test(function: SgNode) -> bool:
    marks = (
        before.text()
        for node in (function, *function.ancestors())
        if (before := node.prev()) and before.kind() == "attribute_item"
    )
    return any("test" in mark for mark in marks)


def _errors(root: SgNode) -> int:
    return len(root.find_all(kind="ERROR"))


def _stem(path: str) -> str:
    stem = Path(path).stem
    return os.path.basename(os.path.dirname(path)) if stem in ("__init__", "mod") and not is_test(path) else stem


def _is_utf8(text: str) -> bool:
    return not re.search("[\udc80-\udcff]", text)


def _rules(language: str) -> Json:
    rules: Json = _data()["typescript" if language == "tsx" else language]
    return rules


@cache
def _data() -> Json:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
