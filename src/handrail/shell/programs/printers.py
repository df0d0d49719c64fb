"""Programs whose output becomes a file's content, or another command's arguments."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from handrail.model.events import UNKNOWN
from handrail.repo.files import read_text
from handrail.shell.options import Options
from handrail.shell.process import Stream, listing
from handrail.shell.words import unescape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.process import Process


_GREP_OPTIONS = "-e -f -m -A -B -C -g -t --glob --type --regexp --include --exclude --exclude-dir"
_SEARCHED_BYTES = 1_000_000


def _echo(process: Process) -> Stream:
    args, flags = process.args, ""
    while args and args[0].startswith("-") and args[0][1:] and not args[0][1:].strip("neE"):
        flags, args = flags + args[0], args[1:]
    text = " ".join(args)
    if "e" in flags:
        text = unescape(text)
    if "n" not in flags:
        text += "\n"
    return Stream(text)


def _printf(process: Process) -> Stream:
    args = process.args
    if args[:1] == ["--"]:
        args = args[1:]
    template, *values = args or [""]
    if template == "-v" or len(template) * len(values) > 10_000_000:
        return Stream()
    values.reverse()

    def fill(field: re.Match[str]) -> str:
        if field[0] == "%%":
            return "%"
        value = values.pop() if values else ""
        return {"%s": value, "%d": value, "%b": unescape(value)}.get(field[0], UNKNOWN)

    rounds = []
    while True:  # the template is used again while values remain
        remaining = len(values)
        rounds.append(re.sub(r"%[-+#\d.]*[a-zA-Z%]", fill, unescape(template)))
        if len(values) in (0, remaining):
            return Stream("".join(rounds))


def _cat(process: Process) -> Stream:
    if set(process.args) <= {"-"}:
        return process.stdin
    if "-" in process.args:
        return Stream(UNKNOWN + process.stdin.literal)
    return Stream(UNKNOWN)


def _name(process: Process) -> Stream:
    word, suffix = [*Options(process.args).operands, "", ""][:2]
    trimmed = word.rstrip("/")
    answers = {
        "pwd": process.cwd,
        "dirname": os.path.dirname(trimmed) or ".",
        "basename": os.path.basename(trimmed).removesuffix(suffix),
        "mktemp": word.rstrip("X") + UNKNOWN if word and "-t" not in process.args else UNKNOWN,
    }
    if process.name in answers:
        return Stream(UNKNOWN if UNKNOWN in word else f"{answers[process.name]}\n")
    path = process.path(word)
    return (
        Stream(f"{os.path.realpath(path)}\n")
        if path and (process.name == "realpath" or "-f" in process.args)
        else Stream()
    )


def _ls(process: Process) -> Stream:
    options = Options(process.args)
    words = options.operands or ["."]

    def names() -> list[str]:
        if any(name not in ("-1", "-a", "-A", "-d") for name, _ in options.given) or UNKNOWN in "".join(words):
            return [UNKNOWN]
        if options.has("-d") or all(process.kind(word) != "folder" for word in words):
            return [word for word in words if process.kind(word)]
        found = process.disk.names(process.path(words[0]) or "") if len(words) == 1 else [UNKNOWN]
        return [name for name in found if options.has("-a -A") or not name.startswith(".")]

    return listing(names)


def _head(process: Process) -> Stream:
    def lines() -> list[str]:
        options = Options([f"-n{arg[1:]}" if arg[1:].isdigit() else arg for arg in process.args], "-n")
        count = options.value("-n") or "10"
        if options.operands or not count.isdigit() or options.has("-c"):
            return [UNKNOWN]
        return process.stdin.lines()[: int(count)] if process.name == "head" else process.stdin.lines()[-int(count) :]

    return listing(lines)


def _grep(process: Process) -> Stream:
    return listing(lambda: grep(process))


def grep(process: Process) -> list[str]:
    """The files that `grep -l` lists, or the lines that it lets through a pipe."""
    options = Options(process.args, _GREP_OPTIONS)
    patterns, words = options.values("-e --regexp"), options.operands
    patterns, words = (patterns, words) if patterns else (words[:1], words[1:])
    fixed = options.has("-F") or process.name == "fgrep"
    # Only what means the same in every dialect, and cannot take long to match.
    plain = all(re.fullmatch(r"(?:[\w /:=,@<>\"'^$.-]|\\[./-])*(?:\.\*[\w /:=$-]*)?", pattern) for pattern in patterns)
    if not patterns or not (fixed or plain) or options.has("-o -c -n -f -L -g -t --glob --type -x"):
        return [UNKNOWN]
    source = "|".join(map(re.escape, patterns) if fixed else patterns)
    regex = re.compile(rf"\b(?:{source})\b" if options.has("-w") else source, re.M | (re.I if options.has("-i") else 0))
    if options.has("-l --files-with-matches") and not options.has("-v"):
        return [
            word
            for word in _searched(process, options, words)
            if regex.search(read_text(process.path(word) or "") or "")
        ]
    if words:
        return [UNKNOWN]
    return [line for line in process.stdin.lines() if UNKNOWN in line or bool(regex.search(line)) != options.has("-v")]


def _searched(process: Process, options: Options, words: list[str]) -> Iterator[str]:
    from fnmatch import fnmatchcase

    def named(path: str, option: str) -> bool:
        name = os.path.basename(path)
        return any(fnmatchcase(name, glob.strip("/")) for glob in options.values(option)) or (
            process.name == "rg" and option != "--include" and name.startswith(".")
        )

    for word in words or ["."]:
        found = [word]
        if process.kind(word) == "folder":
            recursive = options.has("-r -R --recursive") or process.name == "rg"
            below = process.disk.walk(process.path(word) or "", lambda name: not named(name, "--exclude-dir"))
            found = [os.path.join(word, name) for name, is_folder in below if not is_folder] if recursive else []
        for name in found:
            path = process.path(name) or ""
            wanted = (named(name, "--include") or not options.has("--include")) and not named(name, "--exclude")
            if wanted and os.path.isfile(path) and (name == word or not os.path.islink(path)):
                process.disk.entries_left -= 2 + os.path.getsize(path) // 5000
                if process.disk.entries_left > 0 and os.path.getsize(path) < _SEARCHED_BYTES:
                    yield name


HANDLERS = {
    "echo": _echo,
    "printf": _printf,
    "cat": _cat,
    "ls": _ls,
    **dict.fromkeys("pwd dirname basename realpath readlink mktemp".split(), _name),
    **dict.fromkeys("grep egrep fgrep rg".split(), _grep),
    **dict.fromkeys(("head", "tail"), _head),
}
