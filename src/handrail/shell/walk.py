"""Follow a command line from left to right, collecting the commands that it runs and the files that it changes."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from handrail.model.context import Environment
from handrail.model.events import UNKNOWN, Command, Script
from handrail.model.record import Record
from handrail.shell import syntax
from handrail.shell.disk import Disk
from handrail.shell.expand import Expander
from handrail.shell.options import Options
from handrail.shell.process import Process, Stream, handler_for, joined
from handrail.shell.scope import BUILTINS, DECLARATIONS, Scope
from handrail.shell.source import parse
from handrail.shell.words import Budget
from handrail.shell.wrappers import SHELLS, is_assignment, program_name, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.syntax import Node, Redirect, Word


def read_script(line: str, cwd: str, env: Environment, disk: Disk | None = None) -> Script:
    walker = _Walker(disk or Disk(env))
    walker.run_text(line, Scope(cwd, {"HOME": [env.home]}), _Setting())
    past_limits = min(walker.budget.pieces, walker.steps.pieces) < 0 or walker.disk.entries_left <= 0
    past_limits |= walker.disk.was_cut
    complete = walker.budget.complete and not past_limits
    disk = walker.disk
    if past_limits:
        disk.sweep("")
    return Script(tuple(walker.commands), tuple(disk.changes), complete, disk.certain, past_limits, tuple(disk.effects))


class _Setting(Record):
    """What a command inherits from the constructs around it."""

    stdin: Stream | None = None
    outputs: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    silent: bool = False
    piped: bool = False
    captured: bool = False
    polled: bool = False
    checked: bool = False  # `&&` or `||` follows


class _Result(Record):
    output: Stream = Stream()
    status: bool | None = None


_SILENT = _Result(Stream(""))
_SEEN = ("/dev/std", "/dev/fd/", "/dev/tty")


class _Walker:
    def __init__(self, disk: Disk) -> None:
        self.commands: list[Command] = []
        self.disk = disk
        self.budget = Budget()
        self.steps = Budget(max_depth=100)

    def run_text(self, text: str, scope: Scope, setting: _Setting) -> _Result:
        return self.run(parse(text, self.budget), scope, setting) if self.budget.spend(len(text) // 1000) else _Result()

    def run(self, node: Node, scope: Scope, setting: _Setting) -> _Result:
        return self._step(lambda: self._visit(node, scope, setting))

    def _step(self, action: Callable[[], _Result]) -> _Result:
        if self.steps.depth >= self.steps.max_depth or not self.steps.spend(3):
            self.disk.was_cut = True
            return _Result()
        self.steps.depth += 1
        result = action()
        self.steps.depth -= 1
        return result

    def _visit(self, node: Node, scope: Scope, setting: _Setting) -> _Result:
        match node:
            case syntax.Simple():
                return self._simple(node, scope, setting)
            case syntax.Sequence():
                return self._sequence(node, scope, setting)
            case syntax.Pipeline():
                result = self.run(node.stages[0], scope.fork(), setting)
                for stage in node.stages[1:]:
                    self._follow_with("|")
                    result = self.run(stage, scope.fork(), setting.replace(stdin=result.output, inputs=(), piped=True))
                return result
            case syntax.Subshell():
                return self.run(node.body, scope.fork(), setting)
            case syntax.Not():
                result = self.run(node.body, scope, setting)
                return result.replace(status=None if result.status is None else not result.status)
            case syntax.Redirected():
                return self._redirected(node.redirects, scope, setting, lambda inner: self.run(node.body, scope, inner))
            case syntax.If():
                status = self.run(node.condition, scope, setting.replace(checked=True)).status
                arms = (node.then, node.otherwise) if status is None else (node.then if status else node.otherwise,)
                return self._visit(syntax.Branches(arms), scope, setting)
            case syntax.Branches():
                results = [self.run(arm, scope, setting) for arm in node.arms]
                return results[0] if len(results) == 1 else _Result()
            case syntax.For():
                expander, outputs = self._expander(scope, setting), []
                for value in [UNKNOWN] if node.values is None else self._fields(node.values, expander):
                    scope.variables[expander.text(node.name)] = [value]
                    outputs.append(self.run(node.body, scope, setting).output)
                return _Result(joined(outputs))
            case syntax.While():
                self._while(node, scope, setting)
            case syntax.Function():
                scope.functions[self._expander(scope, setting).text(node.name)] = node.body
        return _Result()

    def _sequence(self, node: syntax.Sequence, scope: Scope, setting: _Setting) -> _Result:
        outputs, status, joint = [], None, ";"
        for item, operator in node.items:
            if (joint, status) not in (("&&", False), ("||", True)):
                inner = setting.replace(checked=True) if operator in ("&&", "||") else setting
                result = self.run(item, scope.fork() if operator == "&" else scope, inner)
                outputs.append(result.output)
                status = None if joint in ("&&", "||") and status is None else result.status
            self._follow_with(joint := operator)
        return _Result(joined(outputs), status)

    def _while(self, node: syntax.While, scope: Scope, setting: _Setting) -> None:
        self.run(node.condition, scope, setting.replace(polled=True))
        reader = self.commands[-1] if self.commands and self.commands[-1].program == "read" else None
        for line in setting.stdin.lines() if reader and setting.stdin else [UNKNOWN]:
            if reader:
                scope.read_into(list(reader.args), line)
            self.run(node.body, scope, setting.replace(polled=True, stdin=None, piped=False))

    def _follow_with(self, operator: str) -> None:
        if self.commands and (operator != ";" or self.commands[-1].then != "&"):
            self.commands[-1] = self.commands[-1].replace(then=operator)

    def _expander(self, scope: Scope, setting: _Setting) -> Expander:
        def substitute(body: Node) -> str:
            return self.run(body, scope.fork(), _Setting(captured=True, polled=setting.polled)).output.text()

        return Expander(scope.variables, substitute, self.disk, scope.cwd)

    def _fields(self, words: Iterable[Word], expander: Expander) -> list[str]:
        fields: list[str] = []
        for word in words:
            if self.steps.spend(len(more := expander.fields(word)) // 2 + len("".join(more)) // 1000):
                fields += more
        return fields

    def _process(self, argv: list[str], scope: Scope, setting: _Setting) -> Process:
        def spawn(argv: list[str], cwd: str) -> Stream:
            child = Scope(cwd, dict(scope.variables))
            return self._step(lambda: self._execute(argv, child, _Setting(captured=True))).output

        return Process(program_name(argv[0]), argv[1:], scope.cwd, setting.stdin or Stream(), self.disk, spawn)

    def _redirected(
        self, redirects: Iterable[Redirect], scope: Scope, setting: _Setting, body: Callable[[_Setting], _Result]
    ) -> _Result:
        files = []
        for redirect in redirects:
            expander, operator = self._expander(scope, setting), redirect.operator
            if operator.startswith("<<"):
                text = expander.text(redirect.target)
                if operator == "<<<":
                    text += "\n"
                setting = setting.replace(stdin=Stream(text))
            elif operator in ("<", "<&"):
                name, text = expander.feed(redirect.target)
                setting = setting.replace(stdin=Stream(text), inputs=(name,) if name else ())
            elif target := " ".join(expander.fields(redirect.target)):
                is_descriptor = operator == ">&" and (target == "-" or target.strip("-").isdigit())
                if not is_descriptor:
                    files.append((redirect, target))
        shell = self._process([":"], scope, setting)
        outputs = (*setting.outputs, *(shell.path(target) or target for _, target in files))
        hidden = (each.descriptor in ("", "1") and not target.startswith(_SEEN) for each, target in files)
        result = body(setting.replace(outputs=outputs, silent=setting.silent or any(hidden)))
        for redirect, target in files:
            takes_output = redirect.descriptor in ("", "1")
            shell.write(
                target,
                result.output.literal if takes_output else UNKNOWN,
                append=redirect.operator in (">>", "&>>", "<>"),
            )
            result = result.replace(output=Stream("")) if takes_output else result
        return result

    def _simple(self, node: syntax.Simple, scope: Scope, setting: _Setting) -> _Result:
        start = next((index for index, word in enumerate(node.words) if not _assigns(word)), len(node.words))
        assignments, words = list(node.words[:start]), node.words[start:]
        if words and isinstance(first := next(iter(words[0]), None), syntax.Text) and first.text in DECLARATIONS:
            assignments += filter(_assigns, words)
            words = tuple(word for word in words if not _assigns(word))
        expander = self._expander(scope, setting)
        argv = self._fields(words, expander)
        own = scope.fork() if assignments and argv and argv[0] not in DECLARATIONS else scope
        prefix = [self._expander(own, setting).assign(word) for word in assignments]

        def body(inner: _Setting) -> _Result:
            return (
                self._execute(argv or [":"], own, inner, prefix, expander.patterns)
                if argv or inner.outputs
                else _SILENT
            )

        return self._redirected(node.redirects, scope, setting, body) if node.redirects else body(setting)

    def _execute(
        self, argv: list[str], scope: Scope, setting: _Setting, prefix: Iterable[str] = (), patterns: Iterable[str] = ()
    ) -> _Result:
        whole = argv
        while self.steps.spend(1 + len(argv) // 100) and (unwrapped := unwrap(argv)):
            argv, folder = unwrapped
            if folder:
                scope = scope.fork()
                scope.move(folder)
        name, args = program_name(argv[0]), argv[1:]
        if whole[0] in scope.functions:
            outer = scope.variables.get("@", [UNKNOWN])
            scope.variables["@"] = args
            result = self.run(scope.functions[whole[0]], scope, setting)
            scope.variables["@"] = outer
            return result
        if name == "eval" and not "".join(args).startswith(UNKNOWN):
            return self.run_text(" ".join(args), scope, setting)
        wrappers, first = (*prefix, *whole[: len(whole) - len(argv)]), len(self.commands)
        if name in SHELLS and (nested := self._nested_shell(args, scope, setting)):
            if wrappers:
                inner = self.commands[first:]
                self.commands[first:] = [each.replace(wrappers=(*wrappers, *each.wrappers)[:100]) for each in inner]
            return nested
        facts = {**vars(setting), "stdin": setting.stdin and setting.stdin.literal}
        facts.pop("checked", None)
        self.commands.append(Command(name, tuple(argv), scope.cwd, wrappers, tuple(patterns), **facts))
        if name in BUILTINS:
            return _Result(Stream(""), scope.run_builtin(name, args, self.disk, checked=setting.checked))
        handler = handler_for(name) if "--help" not in args else None
        self.disk.certain &= bool(handler)
        return _Result((handler and handler(self._process(argv, scope, setting))) or Stream())

    def _nested_shell(self, args: list[str], scope: Scope, setting: _Setting) -> _Result | None:
        options = Options(args, "-o -O", in_order=True)
        child = scope.fork()
        if options.has("-n"):
            return None
        if options.has("-c") and options.operands:
            text, *rest = options.operands
            child.variables.update({"0": rest[:1] or [UNKNOWN], "@": rest[1:]})
        elif (
            setting.stdin
            and setting.stdin.literal != UNKNOWN
            and (options.has("-s") or options.operands in ([], ["-"]))
        ):
            text, setting = setting.stdin.literal, setting.replace(stdin=None, piped=False)
            child.variables["@"] = options.operands
        else:
            return None
        return self.run_text(text, child, setting)


def _assigns(word: Word) -> bool:
    first = word[0] if word else None
    return isinstance(first, syntax.Text) and not first.quoted and is_assignment(first.text)
