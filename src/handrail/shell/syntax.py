"""The tree that the rest of handrail sees, free of the grammar's quirks."""

from __future__ import annotations

from handrail.model.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias

    Word: TypeAlias = "tuple[Part, ...]"


class Part(Record):
    """A piece of a word."""

    quoted: bool


class Text(Part):
    text: str


class Parameter(Part):
    name: str
    operator: str = ""  # as in ${name:-operand}
    operand: Word = ()


class Substitution(Part):
    body: Node
    as_file: bool = False  # <(body) or >(body)


class Opaque(Part):
    """Arithmetic and the like: the value is unknown, but substitutions within it run."""

    inner: Word = ()


class Array(Part):
    items: tuple[Word, ...]


class Redirect:
    """Mutable, since a heredoc's body arrives only at the end of its line."""

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor, self.operator, self.target = descriptor, operator, target


class Node(Record):
    pass


class Simple(Node):
    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...] = ()


class Pipeline(Node):
    stages: tuple[Node, ...]


class Sequence(Node):
    items: tuple[tuple[Node, str], ...]  # each with the operator after it: ; & && or ||


class Subshell(Node):
    body: Node


class Redirected(Node):
    body: Node
    redirects: tuple[Redirect, ...]


class For(Node):
    name: Word
    values: tuple[Word, ...] | None
    body: Node


class While(Node):
    condition: Node
    body: Node


class Not(Node):
    body: Node


class If(Node):
    condition: Node
    then: Node
    otherwise: Node


class Branches(Node):
    """A `case`: every arm is taken to be possible."""

    arms: tuple[Node, ...]


class Function(Node):
    name: Word
    body: Node
