"""Follow a command line from left to right, keeping track of its folder and variables."""

from __future__ import annotations

import os

from handrail.record import Record
from handrail.shell import syntax
from handrail.shell.expand import UNKNOWN, Expander
from handrail.shell.options import Options
from handrail.shell.source import parse
from handrail.shell.words import Budget
from handrail.shell.wrappers import SHELLS, is_assignment, program_name, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from handrail.shell.syntax import Node, Redirect, Word

_DECLARATIONS = ("export", "declare", "typeset", "local", "readonly")


class Command(Record):
    """One program that would run, without its wrappers. Text that cannot be known is `UNKNOWN`."""

    argv: tuple[str, ...]
    cwd: str
    wrappers: tuple[str, ...] = ()
    stdin: str | None = None  # None unless something feeds it
    outputs: tuple[str, ...] = ()  # the files that its output is redirected to
    piped: bool = False  # it reads from a pipe
    captured: bool = False  # it runs inside a substitution
    polled: bool = False  # it runs inside a `while` or `until` loop
    then: str = ";"  # the operator between it and the next command

    @property
    def program(self) -> str:
        return program_name(self.argv[0])

    @property
    def args(self) -> tuple[str, ...]:
        return self.argv[1:]


class Script(Record):
    commands: tuple[Command, ...]
    complete: bool  # False if part of the line was not understood, or was past the limits


def read_script(line: str, cwd: str) -> Script:
    walker = _Walker()
    walker.run_text(line, _Scope(cwd, {"HOME": [os.path.expanduser("~")]}), _Streams())
    return Script(tuple(walker.commands), walker.budget.complete)


class _Scope:
    """What one shell process knows."""

    def __init__(self, cwd: str, variables: dict[str, list[str]]) -> None:
        self.variables = variables
        self.functions: dict[str, Node] = {}
        self.folders: list[str] = []
        self.variables["PWD"] = [cwd]

    @property
    def cwd(self) -> str:
        return "".join(self.variables.get("PWD", UNKNOWN))

    def move(self, folder: str) -> None:
        self.variables.update(OLDPWD=[self.cwd], PWD=[os.path.normpath(os.path.join(self.cwd, folder))])

    def fork(self) -> _Scope:
        child = _Scope(self.cwd, dict(self.variables))
        child.functions, child.folders = dict(self.functions), list(self.folders)
        return child


class _Streams(Record):
    """What a command inherits from the constructs around it."""

    stdin: str | None = None
    outputs: tuple[str, ...] = ()
    piped: bool = False
    captured: bool = False
    polled: bool = False


class _Walker:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.budget = Budget()
        self.steps = Budget(max_depth=100)

    def run_text(self, text: str, scope: _Scope, streams: _Streams) -> None:
        if self.budget.spend(len(text) // 1000):
            self.run(parse(text, self.budget), scope, streams)

    def run(self, node: Node, scope: _Scope, streams: _Streams) -> None:
        if self.steps.depth >= self.steps.max_depth or not self.steps.spend(3):
            self.budget.complete = False
            return
        self.steps.depth += 1
        self._visit(node, scope, streams)
        self.steps.depth -= 1

    def _visit(self, node: Node, scope: _Scope, streams: _Streams) -> None:
        if isinstance(node, syntax.Simple):
            self._simple(node, scope, streams)
        elif isinstance(node, syntax.Sequence):
            for item, operator in node.items:
                self.run(item, scope.fork() if operator == "&" else scope, streams)
                self._follow_with(operator)
        elif isinstance(node, syntax.Pipeline):
            for index, stage in enumerate(node.stages):
                if index:
                    self._follow_with("|")
                self.run(stage, scope.fork(), streams.replace(stdin=UNKNOWN, piped=True) if index else streams)
        elif isinstance(node, syntax.Subshell):
            self.run(node.body, scope.fork(), streams)
        elif isinstance(node, syntax.Redirected):
            self.run(node.body, scope, self._redirect(node.redirects, scope, streams))
        elif isinstance(node, syntax.For):
            expander = self._expander(scope, streams)
            for value in [UNKNOWN] if node.values is None else self._fields(node.values, expander):
                scope.variables[expander.text(node.name)] = [value]
                self.run(node.body, scope, streams)
        elif isinstance(node, syntax.While):
            self.run(node.condition, scope, streams.replace(polled=True))
            self.run(node.body, scope, streams.replace(polled=True))
        elif isinstance(node, syntax.Branches):
            for arm in node.arms:
                self.run(arm, scope, streams)
        elif isinstance(node, syntax.Function):
            scope.functions[self._expander(scope, streams).text(node.name)] = node.body

    def _follow_with(self, operator: str) -> None:
        if self.commands:
            self.commands[-1] = self.commands[-1].replace(then=operator)

    def _expander(self, scope: _Scope, streams: _Streams) -> Expander:
        def substitute(body: Node) -> str:
            self.run(body, scope.fork(), _Streams(captured=True, polled=streams.polled))
            return UNKNOWN

        return Expander(scope.variables, substitute, lambda pattern: [])

    def _fields(self, words: Iterable[Word], expander: Expander) -> list[str]:
        return [field for word in words for field in expander.fields(word)]

    def _redirect(self, redirects: Iterable[Redirect], scope: _Scope, streams: _Streams) -> _Streams:
        for redirect in redirects:
            target = self._expander(scope, streams).text(redirect.target)
            if redirect.operator.startswith("<<"):
                streams = streams.replace(stdin=target + "\n" * (redirect.operator == "<<<"))
            elif redirect.operator in ("<", "<&"):
                streams = streams.replace(stdin=UNKNOWN)
            elif not (redirect.operator == ">&" and (target.isdigit() or target == "-")):
                streams = streams.replace(outputs=(*streams.outputs, os.path.join(scope.cwd, target)))
        return streams

    def _simple(self, node: syntax.Simple, scope: _Scope, streams: _Streams) -> None:
        expander = self._expander(scope, streams)
        words = list(node.words)
        assignments = []
        while words and _assigns(words[0]):
            assignments.append(words.pop(0))
        if words and isinstance(first := next(iter(words[0]), None), syntax.Text) and first.text in _DECLARATIONS:
            assignments += filter(_assigns, words)
            words = [word for word in words if not _assigns(word)]
        argv = self._fields(words, expander)
        own = scope.fork() if assignments and argv and argv[0] not in _DECLARATIONS else scope
        for word in assignments:
            self._assign(word, own, streams)
        streams = self._redirect(node.redirects, scope, streams)
        if argv or streams.outputs:
            self._execute(argv or [":"], own, streams)

    def _assign(self, word: Word, scope: _Scope, streams: _Streams) -> None:
        expander = self._expander(scope, streams)
        name, _, start = expander.text(word[:1]).partition("=")
        value = (syntax.Text(False, start), *word[1:])
        is_array = isinstance(word[-1], syntax.Array)
        values = expander.fields(word[1:]) if is_array else [expander.text(value)]
        if name.endswith("+"):
            name = name[:-1]
            values = scope.variables.get(name, [UNKNOWN]) + values
            values = values if is_array else ["".join(values)]
        scope.variables[name] = values

    def _execute(self, argv: list[str], scope: _Scope, streams: _Streams) -> None:
        whole = argv
        while self.steps.spend(1 + len(argv) // 100) and (unwrapped := unwrap(argv)):
            argv, folder = unwrapped
            if folder:
                scope = scope.fork()
                scope.move(folder)
        name, args = program_name(argv[0]), argv[1:]
        if argv[0] in scope.functions:
            outer = scope.variables.get("@", [UNKNOWN])
            scope.variables["@"] = args
            self.run(scope.functions[argv[0]], scope, streams)
            scope.variables["@"] = outer
        elif name == "eval" and UNKNOWN not in "".join(args[:1])[:1]:
            self.run_text(" ".join(args), scope, streams)
        elif not (name in SHELLS and self._nested_shell(args, scope, streams)):
            wrappers = tuple(whole[: len(whole) - len(argv)])
            self.commands.append(Command(tuple(argv), scope.cwd, wrappers, **vars(streams)))
            _builtin(name, args, scope)

    def _nested_shell(self, args: list[str], scope: _Scope, streams: _Streams) -> bool:
        options = Options(args, "-o -O", in_order=True)
        child = scope.fork()
        if options.has("-n"):
            return False
        if options.has("-c") and options.operands:
            text, *rest = options.operands
            child.variables.update({"0": rest[:1] or [UNKNOWN], "@": rest[1:]})
        elif streams.stdin and streams.stdin != UNKNOWN and (options.has("-s") or options.operands in ([], ["-"])):
            text, streams = streams.stdin, streams.replace(stdin=None)
            child.variables["@"] = options.operands
        else:
            return False
        self.run_text(text, child, streams)
        return True


def _assigns(word: Word) -> bool:
    first = word[0] if word else None
    return isinstance(first, syntax.Text) and not first.quoted and is_assignment(first.text)


def _builtin(name: str, args: list[str], scope: _Scope) -> None:
    """Apply what a builtin does to its own shell."""
    if name in ("cd", "pushd"):
        folder = next(iter(Options(args).operands), None)
        if name == "pushd":
            scope.folders.append(scope.cwd)
        if folder in (None, "-"):
            folder = "".join(scope.variables.get("OLDPWD" if folder else "HOME", UNKNOWN))
        scope.move(folder or ".")
    elif name == "popd":
        scope.move(scope.folders.pop() if scope.folders else UNKNOWN)
    elif name in ("read", "unset", "mapfile", "readarray"):
        scope.variables.update({variable: [UNKNOWN] for variable in args if variable.isidentifier()})
