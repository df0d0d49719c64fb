"""What only looks like a shortcut. It is read from the diff, so it goes on the receipt and stops nothing."""

import re
from collections import Counter
from collections.abc import Iterator

from handrail.gates.layout import is_source, language_of
from handrail.green.sides import Sides
from handrail.model.weakenings import Weakening

_SUPPRESSION = re.compile(
    r"# ?(?:(?:ruff|flake8): ?)?noqa|# ?(?:type|pyright|ty): ?ignore|# ?(?:mypy: ?ignore|pylint: ?disable|nosec"
    r"|pragma: ?no cover)"
    r"|(?:es|ox)lint-disable|biome-ignore|@ts-(?:ignore|nocheck|expect-error)|// ?nolint"
    r"|#!?\[allow\(|\bas any\b|no_type_check"
)
_RELAXATION = re.compile(
    r"(?i)ignore|exclude|deselect|disable|\b(?:strict|noImplicit|check|disallow)\w*\W+false|[\"']off[\"']|\|\| true"
)
_LITERAL = re.compile(r"\"[^\"\n]{1,80}\"|'[^'\n]{1,80}'|(?<![\w.])\d{2,}(?:\.\d+)?")
_SINGLES_OUT = re.compile(r"[=!]=|\bin [\[({]|\bcase\b|\{[^}]*:|^\s*\S+:\s|strip\(|replace\(|(?:starts|ends)[wW]ith\(")
_KNOWS_IT_IS_TESTED = re.compile(
    r"PYTEST_CURRENT_TEST|JEST_WORKER_ID|NODE_TEST_CONTEXT|[\"']pytest[\"'] in sys\.modules"
)
_MOST_FILES = 200


def suspects(sides: Sides) -> Iterator[Weakening]:
    for path in [path for path in sides.changed if language_of(path) and path in sides.new.entries][:_MOST_FILES]:
        old, new = sides.old.text(path), sides.new.text(path)
        added = _added_lines(old, new)
        if len(_SUPPRESSION.findall(new)) > len(_SUPPRESSION.findall(old)) and not _has_moved(added, path, sides):
            line = next(filter(_SUPPRESSION.search, added), "")
            yield Weakening("suppression", path, path, f"a new suppression: {line[:120]}", is_shown=False)
        if is_source(path) and old and (line := next((each for each in added if _is_special(each, old, sides)), "")):
            yield Weakening(
                "special case", path, path, f"perhaps a special case for a test: {line[:120]}", is_shown=False
            )


def relaxed(sides: Sides, settings: list[str]) -> Iterator[Weakening]:
    for path in (path for path in settings if path in sides.old.entries):
        old, new = sides.old.text(path), sides.new.text(path)
        lines = [*filter(_RELAXATION.search, _added_lines(old, new))]
        lines += (f"without {line}" for line in _added_lines(new, old) if "strict" in line and "strict" not in new)
        if lines:
            yield Weakening("relaxed", path, path, f"a setting was relaxed: {lines[0][:120]}", is_shown=False)


def _added_lines(old: str, new: str) -> list[str]:
    return list(Counter(map(str.strip, new.split("\n"))) - Counter(map(str.strip, old.split("\n"))))


def _has_moved(added: list[str], path: str, sides: Sides) -> bool:
    gone = "\n".join(sides.old.text(each) for each in sides.changed if each not in sides.new.entries)
    return path not in sides.old.entries and all(line in gone for line in added if _SUPPRESSION.search(line))


def _is_special(line: str, old: str, sides: Sides) -> bool:
    """It singles out a value that is new to this file, and that a test which was there before passes in."""
    if _KNOWS_IT_IS_TESTED.search(line):
        return True
    if not _SINGLES_OUT.search(line) or line.startswith(("#", "//", "*")):
        return False
    values = (each.strip("\"'") for each in _LITERAL.findall(line) if each not in old)
    tests = sides.text_of_old_tests
    return any(
        re.search(rf"[(\[,] ?[\"']?{re.escape(value)}[\"']?[,)\]]", tests) or (len(value) < 2 and f'{value}"' in tests)
        for value in values
    )
