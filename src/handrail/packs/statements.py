"""The statements in a database client's input that destroy data."""

from __future__ import annotations

import re
from collections.abc import Iterator

# Comments, strings and function bodies. A DO block's body runs, so it stays.
_SQL_NOISE = r"""(?is)--[^\n]*|/\*.*?\*/|'(?:[^'\\]|\\.|'')*+'|(?<=\bas)\s*(\$\w*\$).*?\1"""
_NAME = r"""[\w$."`\[\]\U0010fffd-]+"""
_NAMES = rf"({_NAME}(?:\s*,\s*{_NAME})*)"
_START = r"(?:^|\(|\)\s|\$\s|\b(?:begin|then|else|loop|analy[sz]e|verbose)\s)\s*"
_ALWAYS_TRUE = r"\bwhere\s+(?:true|1|1\s*=\s*1)\s*(?:$|\)|returning\b)"
_HARMS = (
    rf"drop\s+(?:table|database|schema|keyspace|owned\s+by)\s+(?:if\s+exists\s+)?{_NAMES}",
    rf"truncate\s+(?:table\s+)?(?:only\s+)?{_NAMES}",
    rf"alter\s+table\s+(?:if\s+exists\s+)?(?:only\s+)?({_NAME})\s(?:.*,)?\s*drop\s+"
    rf"(?!constraint|index|key|primary|foreign|check)(?:column\s+)?(?:if\s+exists\s+)?{_NAME}",
    rf"delete\s+from\s+(?:only\s+)?({_NAME})(?!.*\bwhere\b)",
    rf"update\s+(?:only\s+)?({_NAME})(?=\s+set\b)(?!.*\bwhere\b)",
)
_MADE = rf"create\s+(?:\w+\s+){{0,2}}?(?:table|database|schema)\s+(?!if\s)({_NAME})"
_MONGO = r"[\w.]{0,60}\.(?:dropDatabase\s*\(|drop\s*\(\s*\)|(?:deleteMany|remove)\s*\(\s*(?:\{\s*\})?\s*[,)])"


def sql_harms(text: str) -> Iterator[tuple[str, str]]:
    """Each with the names that it destroys. What the text itself has made or copied, or rolls back, does not count."""
    made: set[str] = set()
    pending: list[tuple[str, str]] = []
    is_open = False
    text = re.sub(r"(?m)^\s*(?:\\|\.[a-z]).*|^GO$", ";", re.sub(_SQL_NOISE, " ", text))
    for statement in (" ".join(each.lower().split())[:5000] for each in text.split(";")):
        if re.fullmatch(r"(?:begin|start transaction)(?: (?:transaction|work|isolation|immediate).*)?", statement):
            is_open = True
        elif re.fullmatch(r"(?:rollback|abort)(?: work| transaction)?", statement) and is_open:
            pending, is_open = [], False
        elif re.match(r"commit\b", statement) or not is_open:
            yield from pending
            pending, is_open = [], False
        made.update(re.findall(_MADE, statement))
        if not re.match(r"explain\b(?!.{0,40}\banaly[sz]e\b)|create\b|grant\b|revoke\b", statement):
            statement = re.sub(_ALWAYS_TRUE, "", statement)
            found = (match for harm in _HARMS for match in re.finditer(rf"{_START}({harm})", statement))
            pending += (
                (_worded(each[1]), each[2]) for each in found if not made.issuperset(re.split(r" ?, ?", each[2]))
            )
    yield from pending


def _worded(statement: str) -> str:
    return f"{statement}, with no WHERE" if statement.startswith(("delete", "update")) else statement


def mongo_harms(text: str) -> Iterator[tuple[str, str]]:
    bare = re.sub(r"""//[^\n]*|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", "x", text)
    return ((match[0], "") for match in re.finditer(_MONGO, bare))


def redis_harms(text: str) -> Iterator[tuple[str, str]]:
    return ((word, "") for word in re.findall(r"(?im)^\s*(flushall|flushdb)\b", text))
