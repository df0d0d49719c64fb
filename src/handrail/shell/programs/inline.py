"""Code given on the command line or in a heredoc. Only plain cases are read; the rest shows after the call."""

from __future__ import annotations

import re

from handrail.model.events import UNKNOWN
from handrail.shell.options import Options
from handrail.shell.words import unescape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.process import Process


_PYTHON_CUES = "open write remove unlink rename replace copy move rmtree touch truncate inplace system subprocess link"
_STRING = r"""(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`(?:\\.|[^`\\])*+`)"""

# function: the command with the same effect, or the mode in which it opens its first argument
_FUNCTIONS = {
    **dict.fromkeys("writeFile createWriteStream truncate File.write IO.write Bun.write".split(), ">"),
    "appendFile": ">>",
    **dict.fromkeys("unlink File.delete FileUtils.rm FileUtils.rm_f".split(), "rm"),
    **dict.fromkeys("rm rmdir FileUtils.rm_rf FileUtils.rm_r".split(), "rm -r"),
    **dict.fromkeys("copyFile cp".split(), "cp -rT"),
    "FileUtils.cp": "cp",
    "rename": "mv -T",
    "FileUtils.mv": "mv",
    "exec": "sh -c",
    "system": "sh -c",
    "open": "open",
}


def _code(process: Process, options: Options, option: str) -> tuple[str, list[str]]:
    """The inline code, and its arguments."""
    process.disk.certain = False
    if options.has(option):
        return "\n".join(options.values(option)), options.operands
    return process.stdin.literal if options.operands[:1] in ([], ["-"]) else "", options.operands[1:]


def _python(process: Process) -> None:
    options = Options(process.args, "-c -m -W -X", in_order=True)
    code, args = _code(process, options, "-c")
    if options.has("-m"):
        module, *args = process.args[process.args.index("-m") + 1 :] if "-m" in process.args[:-1] else [""]
        if module == "json.tool":
            for word in Options(args, "--indent").operands[1:2]:
                process.write(word)
        elif module in ("black", "isort", "ruff"):
            process.spawn([module, *args], process.cwd)
    elif any(cue in code for cue in _PYTHON_CUES.split()):
        from handrail.shell.programs.python_code import read_python

        read_python(code, args, process)


def _node(process: Process) -> None:
    args = ["-e" if arg == "-pe" else arg for arg in process.args]
    code, args = _code(
        process, Options(args, "-e -p -r --eval --print --require", in_order=True), "-e -p --eval --print"
    )
    _read_calls(code, process, {f"process.argv[{index}]": arg for index, arg in enumerate(args, 1)})


def _perl(process: Process) -> None:
    options = Options(process.args, "-e -E -I -r", attached="-i -M -m -F", in_order=True)
    code, words = _code(process, options, "-e -E")
    if options.has("-i"):
        from handrail.shell.programs.editors import inserted_by

        for word in words:
            process.rewrite(word, inserted_by(code), through=False)
    _read_calls(code, process, {})


def _read_calls(code: str, process: Process, values: dict[str, str]) -> None:
    """Find file functions with literal arguments, or with names that were given a literal."""
    if len(code) > 100_000 or not any(name.rpartition(".")[2] in code for name in _FUNCTIONS):
        return
    comment = r"//.*|/\*(?s:.*?)(?:\*/|\Z)" if process.name in ("node", "bun") else r"(?<!\S)#.*"
    found = re.findall(rf"({comment})|({_STRING}|[$\w]++(?:\.\w++)*+(?:\[\d\])?|=[=>]+|\S|\n)", code)
    tokens = [token for _, token in found if token]
    for index, token in enumerate(tokens):
        name = token.removesuffix("Sync")
        owner, _, method = name.rpartition(".")
        action = _FUNCTIONS.get(name) or _FUNCTIONS.get(method if method != "exec" or name != token else "")
        if tokens[index + 1 : index + 2] == ["="]:
            values[token] = [*_arguments(tokens[index + 2 : index + 40], values), UNKNOWN][0]
        elif action and not (name == token == "exec") and owner != "window":
            start = index + 1
            if tokens[start : start + 1] == ["("]:
                start += 1
            _act(action, _arguments(tokens[start : start + 200], values), process)


def _arguments(tokens: list[str], values: dict[str, str]) -> list[str]:
    arguments: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        if token in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}"):
            depth -= 1
        if depth < 0 or (not depth and (token in (";", "or") or (token == "\n" and arguments[-1]))):
            break
        if token == "," and not depth:
            arguments.append([])
        elif token != "\n":
            arguments[-1].append(token)
    return [_value(argument, values) for argument in arguments if argument]


def _value(tokens: list[str], values: dict[str, str]) -> str:
    if tokens[0] in ("path.join", "path.resolve") and tokens.count("(") == 1:
        return "/".join(_arguments(tokens[2:], values))
    if any(token != "+" for token in tokens[1::2]):
        return UNKNOWN

    def filled(literal: str) -> str:
        text = unescape(literal[1:-1])
        return (
            text
            if literal[0] == "'"
            else re.sub(r"[$#]\{([^}]*)\}|\$\w+", lambda name: values.get(name[1] or name[0], UNKNOWN), text)
        )

    return "".join(
        filled(token) if token[0] in "\"'`" and token[1:] else values.get(token, UNKNOWN) for token in tokens[::2]
    )


def _act(action: str, arguments: list[str], process: Process) -> None:
    first, second, third = [*arguments, UNKNOWN, UNKNOWN, UNKNOWN][:3]
    if action in (">", ">>"):
        process.write(first, second, append=action == ">>")
    elif action != "open":
        process.spawn(
            [*action.split(), *([first, second] if action.startswith(("cp", "mv")) else [first])], process.cwd
        )
    elif process.name == "perl" and second.startswith((">", "+<")):
        process.rewrite(second.lstrip("+<> ") or third)
    elif process.name != "perl" and re.fullmatch(r"[wa][bx+]*|r\+", second):
        process.rewrite(first)


HANDLERS = {"python": _python, "node": _node, "bun": _node, "perl": _perl, "ruby": _perl}
