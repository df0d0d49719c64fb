"""Values worth trying in a column: plain ones of its type, and those that some SQL text suggests."""

import itertools
import json
import random
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from typing import TypeVar

from rstr.xeger import Xeger

from handrail.postgres.objects import Column, Type

Key = TypeVar("Key")
Option = TypeVar("Option")

_STRING = r"'((?:[^']|'')*)'"
_NUMBER = r"(?<![\w$.])-?\d{1,18}(?:\.\d+)?(?![\w.])"
_LONGEST_TEXT = 20_000
_POSIX_CLASSES = {"alpha": "a-z", "lower": "a-z", "upper": "A-Z", "digit": "0-9", "alnum": "a-z0-9", "xdigit": "0-9a-f"}
_OTHERS = {
    "bytea": ["\\x{n:08x}", "\\x{n:032x}", "\\x{n:064x}"],
    "inet": ["192.0.2.{small}"],
    "cidr": ["192.0.2.{small}/32"],
    "macaddr": ["02:00:00:00:00:{small:02x}"],
    "point": ["({small},1)"],
    "interval": ["{small} minutes", "0", "-1 day", "1000 days"],
    "time": ["09:00", "17:00", "00:00", "23:59"],
    "timetz": ["09:00", "17:00", "00:00", "23:59"],
    "json": ['{{"n": {n}}}', "{{}}", "[]", "[{n}]", "1"],
    "xml": ["<n>{n}</n>"],
    "varbit": ["0", "1"],
}


def candidates(column: Column, hints: str, n: int) -> list[str]:
    """The plainest first. Another `n` gives other values, where the type has enough of them."""
    hints = f"{column.type.checks} {hints}"
    found = _of_type(column.type, column.name.lower(), hints, n)
    if bits := re.fullmatch(r"bit\((\d+)\)", column.declared):
        return [f"{each:b}".zfill(int(bits[1]))[-int(bits[1]) :] for each in (n, n + 1)]
    if size := re.search(r"\b(?:vector|halfvec)\((\d+)\)$", column.declared):
        return [json.dumps([each] * int(size[1])) for each in (1, 2)]
    if column.length:
        found[0] = found[0][-column.length :]
    return [value for value in dict.fromkeys(found) if len(value) <= (column.length or _LONGEST_TEXT)]


def strings(source: str) -> list[str]:
    found = [text.replace("''", "'") for text in re.findall(_STRING, source)]
    listed = (item.strip('" ') for text in found if re.fullmatch(r"\{[^:]*\}", text) for item in text[1:-1].split(","))
    return list(dict.fromkeys((*found, *listed)))


def beside(column: Column, source: str) -> str:
    """The pieces of SQL text that compare the column with something."""
    source = re.sub(r"(?is)\bset\b.*?(?=\bwhere\b|;)", "", source)
    name = rf'(?<![\w$])(?:\w_)?"?{re.escape(column.name)}"?(?![\w$])'
    end = r"(?=\b(?:and|or|then|where|from|raise)\b|;|$)"
    return " ".join(
        re.findall(rf"(?is){name}\)?(?:::\w+)?\s*((?:[=<>!~@&?]|-[>]|(?:not\s+)?i?(?:n|s|like)\b).*?){end}", source)
    )


def combinations(options: Mapping[Key, Sequence[Option]], limit: int) -> Iterator[dict[Key, Option]]:
    """The first of each, then one change at a time, then several: all if they are few, else a fixed sample."""
    sizes = [len(each) for each in options.values()]
    places, dice = range(len(sizes)), random.Random(0)
    singles = (
        tuple(index if place == changed else 0 for place in places)
        for index in range(1, max(sizes, default=0))
        for changed in places
        if index < sizes[changed]
    )
    sample = (
        tuple(min(int(dice.expovariate(rate)), size - 1) if rate else dice.randrange(size) for size in sizes)
        for rate in itertools.islice(itertools.cycle((1.2, 0.7, 0.4, 0)), limit * 8)
    )
    picks = itertools.chain([(0,) * len(sizes)], itertools.islice(singles, limit * 2 // 3), sample)
    for pick in itertools.islice(dict.fromkeys(picks), limit):
        yield {key: values[index] for (key, values), index in zip(options.items(), pick, strict=True)}


def _of_type(kind: Type, name: str, hints: str, n: int) -> list[str]:
    quoted = strings(hints)
    numbers = [Decimal(text) for text in dict.fromkeys(re.findall(_NUMBER, hints))]
    if kind.labels:
        return list(kind.labels)
    if kind.category == "B":
        return ["false", "true"]
    if kind.base == "uuid":
        return [str(uuid.UUID(int=n + step * 10**9, version=4)) for step in range(3)] + quoted
    if kind.category == "N":
        steps = (0, 1, -1) if kind.base.startswith("int") else (0, 1, -1, Decimal("0.01"), Decimal("-0.01"))
        near = [number + step for number in numbers for step in steps]
        return list(map(str, (n, *near, 1, 0, -1, 2, 30_000, 1_000_000, -1_000_000, *(each * 2 for each in numbers))))
    if kind.category == "D" and kind.base not in _OTHERS:
        days = (0, n % 300 + 1, -n % 300 - 301, 2, -2, 36_500, -36_500, -10_950)
        return ["now", *(str(date.today() + timedelta(count)) for count in days), *quoted]
    if kind.category == "S":
        return _texts(name, quoted, numbers, n)
    if kind.element:
        items = _of_type(kind.element, name, hints, n)
        sizes = (int(number) + step for number in numbers if 0 < number < 1000 for step in (0, 1))
        lists = (items[:1], [], *([item] for item in items[1:12]), *(items[:1] * size for size in sizes))
        return ["{" + ",".join(json.dumps(item, ensure_ascii=False) for item in each) + "}" for each in lists]
    if kind.category == "R":
        day = date.today() + timedelta(n % 3000 * 2)
        ranges = (f"[{n * 2},{n * 2 + 1})", f"[{day},{day + timedelta(1)})")
        return [*ranges, *(f"{{{each}}}" for each in ranges), "empty"]
    plain = [each.format(n=n, small=n % 250 + 1) for each in _OTHERS.get(kind.base.replace("jsonb", "json"), ["n{n}"])]
    if kind.base.startswith("json"):
        plain += [json.dumps([0] * (int(number) + 1)) for number in numbers if 0 < number < 1000]
        plain[1:1] = [
            json.dumps(dict.fromkeys(quoted, value)) for value in ("1", -1, 1_000_000, [], {}, *quoted) if quoted
        ]
    return [*plain, *quoted, "", "[1]", "()", "(,)", "(,,)", "(,,,)", "(,,,,)"]


def _texts(name: str, quoted: list[str], numbers: list[Decimal], n: int) -> list[str]:
    letters = "".join(chr(ord("a") + int(digit)) for digit in str(n))
    shapes = {"mail": f"{letters}@example.com", "url": f"https://example.com/{n}", "phone": f"+1555{n:07}"}
    plain = next((shape for word, shape in shapes.items() if word in name), f"text{letters}")
    sizes = (
        int(number) + step for number in numbers if 0 < number < _LONGEST_TEXT for step in (0, 1, -1) if number + step
    )
    return [
        plain,
        *(example for text in quoted for example in _matching(text, n)),
        *(letters.rjust(size, "x")[-size:] for size in sizes),
        "",
        plain.upper(),
        f" {plain} ",
        str(n),
        *shapes.values(),
    ]


def _matching(text: str, n: int) -> list[str]:
    """A string may be a value, a LIKE pattern or a regular expression."""
    if not re.search(r"^\^|\$$|\\[dw]|\[.+\]", text):
        return [text.replace("%", f"x{n}"), text]
    pattern = re.sub(r"\[:(\w+):\]", lambda found: _POSIX_CLASSES.get(found[1], " "), text)
    with suppress(re.error, KeyError, IndexError, ValueError):
        # Unbounded repeats would break the length limit that usually comes with the pattern.
        makers = (Xeger(random.Random(n + limit), star_plus_limit=limit) for limit in (6, 12, 30))
        return [maker.xeger(pattern).replace("\0", "") for maker in makers]
    return [text]
