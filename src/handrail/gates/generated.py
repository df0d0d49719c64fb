"""Make defects from a project's own source. Each leaves the syntax whole."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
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


@dataclass(frozen=True)
class _Function:
    name: str
    path: str
    root: SgNode
    node: SgNode


def family_of(path: str) -> str:
    """JavaScript and TypeScript share their tools."""
    return str(_rules(language_of(path))["family"]) if language_of(path) else ""


def words_in(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in _WORD.findall(text))


def generate(kind: str, tree: Tree, sources: list[str], words: Counter[str]) -> Iterator[Generated]:
    """The likeliest to be caught first. `words` are those of the tests."""
    texts = _likeliest(tree, sources, words)
    if kind == TESTS:
        words = words + words_in(text.partition("#[cfg(test)]")[2] for text in texts.values())
        yield from _in_turn(_functions(texts, words)[:8])
        return
    # In a mixed project, a type checker may look only at the typed files.
    for path in sorted(texts, key=lambda path: language_of(path) == "javascript")[:_FILES_APPENDED_TO]:
        for name, addition in _rules(language_of(path))[kind].items():
            yield Generated(f"{name} in {path}", path, texts[path] + addition)


def in_functions_named(words: Counter[str], tree: Tree, sources: list[str]) -> Iterator[Generated]:
    return _in_turn([each for each in _functions(_likeliest(tree, sources, words), words) if words[each.name]][:4])


def _likeliest(tree: Tree, sources: list[str], words: Counter[str]) -> dict[str, str]:
    by_name = sorted(sources, key=lambda path: (-words[_stem(path)], path.count("/")))[: _FILES_READ * 5]
    texts = {path: text for path in by_name if 0 < len(text := tree.text(path)) < _LARGEST_FILE and _is_utf8(text)}
    paths = sorted(texts, key=lambda path: (not words[_stem(path)], -len(texts[path])))
    return {path: texts[path] for path in paths[:_FILES_READ]}


def _functions(texts: dict[str, str], words: Counter[str]) -> list[_Function]:
    """Those that can be changed, the most named first."""
    found = []
    for path, text in texts.items():
        rules, root = _rules(language_of(path)), SgRoot(text, language_of(path)).root()
        for node in root.find_all(any=[{"kind": kind} for kind in rules["functions"]]):
            if not _RISKY.search(node.text()) and not _is_rust_test(node) and next(_edits(node, rules), None):
                name = node.field("name") or ((parent := node.parent()) and parent.field("name"))
                found.append(_Function(name.text() if name else _stem(path), path, root, node))
    return sorted(found, key=lambda each: -words[each.name])


def _in_turn(functions: list[_Function]) -> Iterator[Generated]:
    return (change for changes in zip_longest(*map(_changes, functions)) for change in changes if change)


def _changes(function: _Function) -> Iterator[Generated]:
    path, root, language = function.path, function.root, language_of(function.path)
    for node, replacement in _edits(function.node, _rules(language)):
        changed = root.commit_edits([node.replace(replacement)])
        if _errors(SgRoot(changed, language).root()) <= _errors(root):
            old = " ".join(node.text().split())[:30]
            yield Generated(f"`{old}` made `{replacement}` in {path}:{node.range().start.line + 1}", path, changed)


def _edits(function: SgNode, rules: Json) -> Iterator[tuple[SgNode, str]]:
    """Its last return value, then the conditions on which it raises, its operators and its literals."""
    data = _data()
    values = (each for node in _within(function, _RETURNS) for each in node.children()[1:2] if each.is_named())
    telling = [each for each in values if each.text() not in ("None", "null", "undefined")]
    if "returns" in rules:
        yield from ((each, rules["returns"]) for each in telling[-1:])
        for node in _within(function, ("if_statement",)):
            if re.search(r"\b(?:raise|throw)\b", node.text()) and (condition := node.field("condition")):
                yield condition, rules["never"]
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
