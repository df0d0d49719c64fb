"""Find the migrations, and cut each into statements, so that an error has a line."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from handrail.model.verdicts import UserError

_DOWN_FILE = re.compile(r"(?:^|[._-])(?:down|undo|rollback)\.sql$|^U\d[\d._]*__", re.IGNORECASE)
_DOWN_SECTION = re.compile(r"^--\s*(?:migrate:down|\+goose down|\+migrate down)\b", re.IGNORECASE | re.MULTILINE)
_TOKEN = re.compile(
    r"""(?P<blank>\s+|--[^\n]*)
    | (?P<comment>/\*)
    | [eE]'(?:[^'\\]|\\.|'')*+'? | '[^']*'? | "[^"]*"?
    | (?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)
    | (?P<word>\w[\w$]*)
    | (?P<meta>\\[^\n]*)
    | .""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_COPY_DATA = re.compile(r"[^\n]*\n?(.*?)(?:^\\\.$|\Z)", re.DOTALL | re.MULTILINE)
_IDLE_META_COMMAND = re.compile(r"\\(?:(?:un)?restrict|echo|timing|pset|set\s+(?:ON_ERROR_STOP|QUIET|VERBOSITY))\b")


@dataclass(frozen=True)
class Statement:
    text: str
    line: int
    data: str | None = None  # the rows that follow COPY ... FROM stdin


@dataclass(frozen=True)
class Script:
    name: str
    statements: tuple[Statement, ...]


def find_scripts(top: Path, globs: Sequence[str], key: str) -> list[Script]:
    return [read_script(path, top) for path in find_files(top, globs, key)]


def find_files(top: Path, globs: Sequence[str], key: str) -> list[Path]:
    found: dict[Path, None] = {}
    for pattern in globs:
        matches = _matches(top, pattern.removeprefix("!"))
        if pattern.startswith("!"):
            found = {path: None for path in found if path not in matches}
        elif matches:
            found |= dict.fromkeys(matches)
        else:
            raise UserError(f"no file matches {pattern!r} in [postgres] {key}.")
    return list(found)


def natural_order(name: object) -> list[tuple[str, int]]:
    """V2 comes before V10. A long number is a date, with or without its time."""
    pieces = re.findall(r"(\D*)(\d*)", str(name))
    return [(text, int(digits.ljust(20, "0") if len(digits) >= 8 else digits or 0)) for text, digits in pieces]


def read_script(path: Path, top: Path) -> Script:
    name = str(path.relative_to(top) if path.is_relative_to(top) else path)
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    if undecodable := re.search("[\0\udc80-\udcff]", text):
        line = text.count("\n", 0, undecodable.start()) + 1
        raise UserError(f"{name}, line {line}: this is not UTF-8 text; save the file as UTF-8.")
    return parse_script(name, text)


def parse_script(name: str, text: str) -> Script:
    return Script(name, tuple(_statements(name, _DOWN_SECTION.split(text)[0])))


def _matches(top: Path, pattern: str) -> list[Path]:
    # A leading slash is the project's root, as in the policy's other patterns, or else the machine's.
    for spelling in (glob.escape(pattern).lstrip("/"), pattern.lstrip("/"), pattern):
        paths = [Path(os.path.normpath(top / name)) for name in glob.glob(spelling, root_dir=top, recursive=True)]
        files = {file for path in paths for file in (path.rglob("*.[sS][qQ][lL]") if path.is_dir() else [path])}
        if pattern.endswith("**"):
            files = {file for file in files if file.suffix == ".sql"}
        if files:
            wanted = (file for file in files if pattern.endswith(file.name) or not _DOWN_FILE.search(file.name))
            return sorted(wanted, key=natural_order)
    return []


def _statements(name: str, text: str) -> Iterator[Statement]:
    position, start, depth, blocks = 0, None, 0, 0
    counted, line, previous = 0, 1, ""
    while token := _TOKEN.match(text, position):
        position, word = token.end(), (token["word"] or "").lower()
        if token["comment"]:
            position = _after_comment(text, token.start())
        if token["blank"] or (token["comment"] and position > token.end()):
            continue
        if start is None:
            counted, line = token.start(), line + text.count("\n", counted, token.start())
            if token["meta"] and _IDLE_META_COMMAND.match(token[0]):
                continue
            if token["meta"]:
                raise UserError(f"{name}, line {line}: {token[0].split()[0]} is a command of psql, and not SQL.")
            start = token.start()
        if token[0] == "(":
            depth += 1
        elif token[0] == ")":
            depth -= 1
        # The body of BEGIN ATOMIC holds semicolons, and CASE has an END of its own.
        if (previous, word) == ("begin", "atomic") or (blocks and word == "case"):
            blocks += 1
        elif blocks and word == "end":
            blocks -= 1
        if token[0] == ";" and depth <= 0 and not blocks:
            statement, data = text[start : token.start()], None
            if re.match(r"(?is)copy\b.*\bfrom\s+stdin\b", statement) and (rows := _COPY_DATA.match(text, position)):
                position, data = rows.end(), rows[1]
            if statement:
                yield Statement(statement, line, data)
            start, depth = None, 0
        previous = word
    if start is not None:
        yield Statement(text[start:], line)


def _after_comment(text: str, start: int) -> int:
    """Comments nest. One that never ends is left for the server to refuse."""
    depth = 0
    for edge in _COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return start + 2
