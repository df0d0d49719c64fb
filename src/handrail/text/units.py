"""Sizes and durations, as people write and read them."""

from __future__ import annotations

import re

BYTES = {
    "b": 1,
    "byte": 1,
    "bytes": 1,
    "kb": 1000,
    "kib": 1024,
    "mb": 1000**2,
    "mib": 1024**2,
    "gb": 1000**3,
    "gib": 1024**3,
}
LINES = {"line": 1, "lines": 1}
SECONDS = {
    name: seconds
    for names, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
    )
    for name in names.split()
}


def quantity(text: str, units: dict[str, int]) -> int | None:
    """The value of "40 kB" or "1h30m" in the base unit, or None if the text is anything else."""
    term = r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*"
    text = text.strip().lower()
    terms = re.findall(term, text)
    if not re.fullmatch(f"(?:{term})+", text) or any(unit not in units for _, unit in terms):
        return None
    return round(sum(float(number) * units[unit] for number, unit in terms))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    for noun, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            return count(int(seconds // size), noun)
    return count(max(int(seconds), 0), "second")
