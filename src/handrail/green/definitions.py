"""The text of single tests. It only ever decides what to run, or that a run's result is no reason to stop."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode, SgRoot

from handrail.gates.layout import language_of
from handrail.gates.tree import Tree

_ASSERTION = re.compile(
    r"(?i)assert|\bexpect\b|raises|\bt\.(?:is|not|true|false|throws|deep|equal|same|error|fatal)|\bshould\b"
)
_WEAK = re.compile(
    r"is not None|isinstance\(|typeof |>= ?0\b|> ?-1\b|toBeDefined|toBeTruthy|assert"
    r"(?:True|\.ok)?\(? ?(?:True|true|1)\b"
    r"|assertIsNotNone|callable\(|approx\(|[cC]loseTo| or True|^\s*assert [\w.]+(?:\([^()]*\))?\s*$|^\s*(?:#|//)"
)
_ESCAPE = re.compile(r"(?m)^\s*(?:try\b|return;?\s*$|if (?:False|0|\(false\)))|\.catch\(|suppress\(")
_PRIVATE = re.compile(r"[.( ]_[a-z]\w*[a-z0-9]\b")
_REPLACES_A_PART = re.compile(
    r"\w\.\w+ = (?:lambda|function|async|\(.*\) =>|\w*Mock|\w+\.fn)|patch\.object|spyOn|mock\.method"
)


@dataclass(frozen=True)
class Definition:
    name: str
    path: str
    text: str

    @property
    def body(self) -> str:
        """The same after a renaming or a move into a class."""
        return " ".join(self.text.replace(self.name, "", 1).replace("self, ", "").replace("self", "").split())

    @property
    def is_of_internals(self) -> bool:
        """It names something private, or replaces a part of its subject, so that a mere refactoring can break it."""
        return self.is_private or self.replaces_a_part

    @property
    def is_private(self) -> bool:
        return bool(_PRIVATE.search(self.text))

    @property
    def replaces_a_part(self) -> bool:
        return bool(_REPLACES_A_PART.search(self.text))

    def defines(self, subject: str) -> bool:
        """A JavaScript test may build its title from a table."""
        if "${" not in self.name and "%" not in self.name:
            return subject == self.name
        return bool(re.fullmatch(".*".join(map(re.escape, re.split(r"\$\{.*?\}|%\w", self.name))), subject))


def firmness(text: str) -> int:
    """Its assertions that pin a value down, less the ways round them."""
    firm = [
        line
        for line in text.split("\n")
        if _ASSERTION.search(line) and not _WEAK.search(line) and "import " not in line
    ]
    return len(firm) - len(_ESCAPE.findall(text))


def subject_of(test: str) -> str:
    """A test's own name, without its file, its class and its parameters."""
    owner, _, name = test.partition("::") if "::" in test else ("", "", test)
    if owner.endswith(".py"):
        return name.partition("[")[0].rpartition("::")[2]
    return name.partition("/")[0] if re.match(r"(?:Test|Example|Fuzz)\w*/", name) else re.split(r"::| > ", name)[-1]


def definitions(tree: Tree, paths: Iterable[str]) -> list[Definition]:
    found = []
    for path in (path for path in paths if language_of(path) and path in tree.entries):
        text = tree.text(path).encode(errors="replace").decode()
        found += [
            Definition(name, path, node.text()) for name, node in _tests(SgRoot(text, language_of(path)).root(), path)
        ]
    return found


def _tests(root: SgNode, path: str) -> Iterator[tuple[str, SgNode]]:
    kind = {"python": "function_definition", "go": "function_declaration", "rust": "function_item"}.get(
        language_of(path)
    )
    for node in root.find_all(kind=kind or "call_expression"):
        name, before, parent = node.field("name" if kind else "function"), node.prev(), node.parent()
        if not name:
            continue
        if kind == "function_item":
            yield from [(name.text(), node)] if before and before.kind() == "attribute_item" else ()
        elif kind and name.text().lower().startswith("test"):
            yield name.text(), parent if parent and parent.kind() == "decorated_definition" else node
        elif not kind and re.match(r"(?:t\.)?(?:test|it)\b", name.text()):
            arguments = node.field("arguments")
            titles = arguments.children()[1:2] if arguments else []
            yield from ((title.text()[1:-1], node) for title in titles if "string" in title.kind())
