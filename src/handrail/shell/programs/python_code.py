"""The files that inline Python changes, where their names are literals or are plainly built from literals."""

from __future__ import annotations

import ast
import os
import warnings

from handrail.model.events import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.process import Process


_MAX_CODE = 100_000
_MAX_STEPS = 20_000

# function: the command with the same effect
_COMMANDS = {
    **dict.fromkeys(("os.remove", "os.unlink", "Path.unlink"), "rm"),
    **dict.fromkeys(("os.rename", "os.replace", "Path.rename", "Path.replace"), "mv -T"),
    **dict.fromkeys(("shutil.copy", "shutil.copy2", "shutil.copyfile"), "cp"),
    "shutil.copytree": "cp -rT",
    "shutil.move": "mv",
    "shutil.rmtree": "rm -r",
    "os.truncate": "truncate",
    "Path.touch": "touch",
    "os.system": "sh -c",
}
_OPENERS = ("open", "io.open", "codecs.open", "Path.open")


class _Path(str):
    """Tells `Path.replace` from `str.replace`."""


class _OpenFile(str):
    """The name of a file that is open for writing."""


def read_python(code: str, args: list[str], process: Process) -> None:
    process.disk.was_cut |= len(code) >= _MAX_CODE
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(code.replace(UNKNOWN, "__unknown__")) if len(code) < _MAX_CODE else None
        if module:
            _Reader(process, args).read(module)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass  # Python would refuse it too


class _Reader:
    def __init__(self, process: Process, args: list[str]) -> None:
        self.process, self.steps = process, 0
        self.values: dict[str, str | list[str]] = {"sys.argv": ["-c", *args]}
        self.imported: dict[str, str] = {}

    def read(self, node: ast.AST | None) -> str | list[str]:
        """Take note of a node's effects, and give its value."""
        self.steps += 1
        self.process.disk.was_cut |= self.steps >= _MAX_STEPS
        match node if self.steps < _MAX_STEPS else None:
            case None:
                pass
            case ast.Constant(value=str() | bytes() as text):
                return os.fsdecode(text).replace("__unknown__", UNKNOWN)
            case ast.Name(id=name):
                return self.values.get(name, UNKNOWN)
            case ast.Attribute(value=owner, attr=name) as attribute:
                value = self.text(owner)
                if isinstance(value, _Path) and name in ("parent", "name"):
                    return _Path(os.path.dirname(value) or ".") if name == "parent" else os.path.basename(value)
                return self.values.get(self.name_of(attribute), UNKNOWN)
            case ast.JoinedStr(values=parts):
                return "".join(
                    self.text(part.value if isinstance(part, ast.FormattedValue) else part) for part in parts
                )
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as operator, right=right):
                pair = self.text(left)[:_MAX_CODE], self.text(right)[:_MAX_CODE]
                return "".join(pair) if isinstance(operator, ast.Add) else _Path(_join(*pair))
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self.text(item) for item in items]
            case ast.Subscript(
                value=owner, slice=ast.Constant(int(index)) | ast.Slice(ast.Constant(int(index)), None) as key
            ):
                if isinstance(listed := self.read(owner), list):
                    return listed[index:] if isinstance(key, ast.Slice) else [*listed[index:], UNKNOWN][0]
            case ast.Call() as call:
                return self.call(call)
            case ast.AST() as statement:
                self.statement(statement)
        return UNKNOWN

    def text(self, node: ast.AST | None) -> str:
        value = self.read(node)
        return value if isinstance(value, str) else UNKNOWN

    def statement(self, node: ast.AST) -> None:
        match node:
            case (
                ast.Assign(targets=[target, *_], value=source)
                | ast.withitem(optional_vars=ast.expr() as target, context_expr=source)
            ):
                self.bind(target, self.read(source))
            case ast.For(target=target, iter=source, body=body):
                self.loop(target, source, list(body))
            case ast.ListComp(elt=element, generators=[ast.comprehension(target=target, iter=source)]):
                self.loop(target, source, [element])
            case ast.ImportFrom(module=module, names=names):
                self.imported |= {alias.asname or alias.name: f"{module}.{alias.name}" for alias in names}
            case ast.Import(names=names):
                self.imported |= {alias.asname: alias.name for alias in names if alias.asname}
            case ast.arg(arg=name) | ast.AugAssign(target=ast.Name(id=name)):
                self.values[name] = UNKNOWN
            case _:
                for child in ast.iter_child_nodes(node):
                    self.read(child)

    def bind(self, target: ast.expr, value: str | list[str]) -> None:
        for name in (node for node in ast.walk(target) if isinstance(node, ast.Name)):
            self.values[name.id] = value if name is target else UNKNOWN

    def loop(self, target: ast.expr, source: ast.expr, body: list[ast.AST]) -> None:
        items = self.read(source)
        for item in items if isinstance(items, list) else [UNKNOWN]:
            self.bind(target, item)
            for node in body:
                self.read(node)

    def name_of(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self.name_of(node.value)}.{node.attr}"
        return self.imported.get(node.id, node.id).removeprefix("pathlib.") if isinstance(node, ast.Name) else ""

    def call(self, node: ast.Call) -> str | list[str]:
        name, values = self.name_of(node.func).removeprefix("pathlib."), [self.read(arg) for arg in node.args]
        if isinstance(node.func, ast.Attribute) and isinstance(owner := self.read(node.func.value), _Path | _OpenFile):
            name, values = f"{'Path' if isinstance(owner, _Path) else 'file'}.{node.func.attr}", [owner, *values]
        named = {keyword.arg: self.text(keyword.value) for keyword in node.keywords}
        texts = [value if isinstance(value, str) else UNKNOWN for value in values]
        first, second = [*texts, UNKNOWN, UNKNOWN][:2]
        process = self.process
        if name in _COMMANDS:
            command = _COMMANDS[name].split()
            process.spawn([*command, *([first, second] if command[0] in ("cp", "mv") else [first])], process.cwd)
        elif name in _OPENERS and set(mode := named.get("mode", second)) & set("wax+"):
            process.write(first, "", append="w" not in mode)
            return _OpenFile(first)
        elif name in ("Path.write_text", "Path.write_bytes", "file.write"):
            process.write(first, second, append=name == "file.write")
        elif name.startswith("fileinput.") and "inplace" in named:
            for word in values[0] if values and isinstance(values[0], list) else [named.get("files", first)]:
                process.rewrite(word, through=False)
        elif name.startswith("subprocess.") and values and values[0]:
            argv = values[0] if isinstance(values[0], list) else ["sh", "-c", first]
            process.spawn(argv, process.within(named.get("cwd")).cwd)
        elif name == "os.chdir":
            self.process = process.within(first)
        return self.value_of(name, values, texts)

    def value_of(self, name: str, values: list[str | list[str]], texts: list[str]) -> str | list[str]:
        if name in ("Path", "Path.joinpath", "Path.resolve", "Path.absolute", "Path.cwd"):
            return _Path(_join(*texts))
        if name in ("os.path.join", "os.path.abspath", "os.getcwd", "str"):
            return str(_join(*texts))
        if name in ("sorted", "list") and values:
            return values[0]
        if name in ("glob.glob", "Path.glob", "Path.iterdir", "Path.rglob"):
            pattern = _join(*texts, "*") if name == "Path.iterdir" else _join(*texts)
            found = self.process.disk.glob(pattern, self.process.cwd)
            return [_Path(path) if name.startswith("Path") else path for path in found]
        return UNKNOWN


def _join(*parts: str) -> str:
    return UNKNOWN if parts and parts[0].startswith(UNKNOWN) else os.path.join(*parts or ".")
