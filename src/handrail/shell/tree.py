"""Turn tree-sitter's parse of a skeleton into `syntax` nodes, with the words put back."""

from __future__ import annotations

from collections.abc import Iterable

from handrail.shell import syntax
from handrail.shell.grammar import bash_parser
from handrail.shell.syntax import Pipeline, Redirect, Redirected, Sequence, Simple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node as Raw

    from handrail.shell.syntax import Node, Word
    from handrail.shell.words import Budget


def build(skeleton: str, lifted: list[Word | Redirect], budget: Budget) -> Node:
    root = bash_parser().parse(skeleton.encode()).root_node
    budget.complete &= not root.has_error
    return _Builder(lifted, budget).sequence([root] if root.is_error else root.children)


class _Builder:
    def __init__(self, lifted: list[Word | Redirect], budget: Budget) -> None:
        self.lifted, self.budget = lifted, budget
        self.depth = budget.depth

    def sequence(self, children: Iterable[Raw]) -> Sequence:
        """The statements among `children`, with `a && b || c` laid flat however long it is."""
        items: list[tuple[Node, str]] = []
        pending: list[Raw | tuple[Simple]] = [*reversed(list(children))]
        while pending:
            raw = pending.pop()
            if isinstance(raw, tuple):
                # The grammar hangs a redirect on the whole list or pipeline. It belongs to the last command.
                node, operator = items.pop() if items else (Simple(()), ";")
                items.append((_redirect_last(node, raw[0]), operator))
            elif raw.type in ("&&", "||", "&") and items:
                items[-1] = (items[-1][0], raw.type)
            elif raw.type == "redirected_statement" and (body := raw.child_by_field_name("body")):
                pending += [(self._simple(raw.children[1:]),), body]
            elif raw.type in ("list", "ERROR"):
                pending += reversed(raw.children)
            elif raw.is_named and (statement := self._statement(raw)):
                items += (
                    statement.items
                    if raw.type == "pipeline" and isinstance(statement, Sequence)
                    else [(statement, ";")]
                )
        return Sequence(tuple(items))

    def _statement(self, raw: Raw) -> Node | None:
        if self.depth > 100:
            self.budget.complete = False
            return None
        self.depth += 1
        node = self._convert(raw)
        self.depth -= 1
        return node

    def _convert(self, raw: Raw) -> Node | None:
        field = raw.children_by_field_name
        match raw.type:
            case "command" | "redirected_statement":
                return self._simple(raw.children)
            case "pipeline":
                return self._pipeline(raw)
            case "negated_command":
                return syntax.Not(next((node for node, _ in self.sequence(raw.children).items), Simple(())))
            case "subshell":
                return syntax.Subshell(self.sequence(raw.children))
            case "for_statement":
                has_values = any(child.type == "in" for child in raw.children)
                values = self._simple(field("value")).words if has_values else None
                return syntax.For(self._first_word(field("variable")), values, self.sequence(field("body")))
            case "while_statement":
                return syntax.While(self.sequence(field("condition")), self.sequence(field("body")))
            case "if_statement":
                return self._if(raw)
            case "case_statement":
                arms = tuple(self.sequence([child]) for child in raw.children if child.type == "case_item")
                subject = Simple(((syntax.Text(False, ":"),), self._first_word(field("value"))))
                return Sequence(((subject, ";"), (syntax.Branches(arms), ";")))
            case "function_definition":
                return syntax.Function(self._first_word(field("name")), self.sequence(field("body")))
            case "compound_statement" | "do_group" | "case_item":
                return self.sequence(raw.children)
        return None

    def _if(self, raw: Raw) -> Node:
        others = [child for child in raw.children if child.type in ("elif_clause", "else_clause")]
        node: Node = Sequence(())
        for clause in reversed([raw, *others]):
            children = [child for child in clause.children if child.type not in ("elif_clause", "else_clause")]
            then = next((index for index, child in enumerate(children) if child.type == "then"), 0)
            body = self.sequence(children[then:])
            node = syntax.If(self.sequence(children[:then]), body, node) if then else body
        return node

    def _pipeline(self, raw: Raw) -> Sequence:
        """A redirect can make the grammar put a list inside a pipeline, so this joins just the neighbours of `|`."""
        items: list[tuple[Node, str]] = []
        for child in raw.named_children:
            stage = list(self.sequence([child]).items)
            if items and stage:
                (left, _), (right, operator) = items.pop(), stage[0]
                stage[0] = (Pipeline((*_stages(left), *_stages(right))), operator)
            items += stage
        return Sequence(tuple(items))

    def _simple(self, children: Iterable[Raw]) -> Simple:
        words, redirects = [], []
        for token in (token for child in children for token in (child.text or b"").decode().split()):
            if token.lstrip(">")[1:].isdigit():
                item = self.lifted[int(token.lstrip(">")[1:])]
                if isinstance(item, Redirect):
                    redirects.append(item)
                else:
                    words.append(item)
        return Simple(tuple(words), tuple(redirects))

    def _first_word(self, children: Iterable[Raw]) -> Word:
        return next(iter(self._simple(children).words), ())


def _stages(node: Node) -> tuple[Node, ...]:
    return node.stages if isinstance(node, Pipeline) else (node,)


def _redirect_last(node: Node, tail: Simple) -> Node:
    """`tail` holds the redirects, and any arguments that were written after them."""
    if isinstance(node, Pipeline):
        return Pipeline((*node.stages[:-1], _redirect_last(node.stages[-1], tail)))
    if isinstance(node, syntax.Not):
        return syntax.Not(_redirect_last(node.body, tail))
    if isinstance(node, Simple):
        return Simple(node.words + tail.words, node.redirects + tail.redirects)
    return Redirected(node, tail.redirects)
