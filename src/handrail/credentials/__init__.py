"""Finding secrets in text, and masking them."""

from __future__ import annotations

import re

from handrail.credentials import lookalikes
from handrail.credentials.formats import FORMATS, Format
from handrail.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_SHOWN = 5


class Secret(Record):
    kind: str
    start: int
    text: str
    identity: str  # the same however the secret is quoted, indented or wrapped

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def masked(self) -> str:
        return f"{self.text[:_SHOWN]}...({len(self.text)} chars)"

    def __repr__(self) -> str:
        return f"<{self.kind}: {self.masked}>"


def find_secrets(text: str) -> list[Secret]:
    """Every secret in `text`, in order and without overlaps."""
    found = (secret for format in FORMATS if format.mark in text for secret in _find(format, text))
    secrets: list[Secret] = []
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if not secrets or secret.start >= secrets[-1].end:
            secrets.append(secret)
    return secrets


def mask(text: str) -> str:
    pieces, position = [], 0
    for secret in find_secrets(text):
        pieces += [text[position : secret.start], secret.masked]
        position = secret.end
    return "".join(pieces) + text[position:]


def _find(format: Format, text: str) -> Iterator[Secret]:
    # Starting with a literal lets `re` skip ahead, so what precedes the mark is checked afterwards.
    for match in re.finditer(re.escape(format.mark) + format.rest, text, re.ASCII):
        start = match.start()
        if format.lead:
            lead = re.search(format.lead + r"\Z", text[max(start - 40, 0) : start], re.ASCII)
            if not lead:
                continue
            start -= len(lead[0])
        if _starts_a_word(text, start) and (identity := lookalikes.JUDGES[format.judge](match)):
            yield Secret(format.kind, start, text[start : match.end()], identity)


def _starts_a_word(text: str, start: int) -> bool:
    before = text[max(start - 6, 0) : start]
    if not (before[-1:].isalnum() and before[-1:].isascii() and text[start].isalnum()):
        return True
    return bool(re.search(r"(\\[nrt]|%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\[[0-9;]*m|/bot)\Z", before))
