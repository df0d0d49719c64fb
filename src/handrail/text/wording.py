"""How findings and errors are put into words that are safe to show and to store."""

from __future__ import annotations

from collections.abc import Sequence

from handrail.model.events import UNKNOWN, AfterCall, BeforeCall, Commit, Event, TurnEnd
from handrail.model.verdicts import Finding

_LISTED = 20


def render(findings: list[Finding], guard: str) -> str:
    """One block for each kind of finding, with the evidence of all of that kind."""
    kinds: dict[tuple[str, str, tuple[str, ...]], dict[str, None]] = {}
    for finding in findings:
        kinds.setdefault((finding.summary, finding.advice, finding.output), {}).update(dict.fromkeys(finding.evidence))
    blocks = []
    for (summary, advice, output), evidence in kinds.items():
        items = shortened(list(evidence), _LISTED)
        lines = [f"GUARDRAIL: {summary}{':' if items else '.'}", *(f"- {item}" for item in items)]
        lines += [*(f"  | {line}" for line in output), advice]
        blocks.append("\n   ".join(map(printable, (*filter(None, lines), f"[handrail: {guard}]"))))
    return "\n".join(blocks)


def shortened(items: Sequence[str], most: int) -> list[str]:
    """The first few, and then how many more there are."""
    return [*items[:most], f"and {len(items) - most} more"] if len(items) > most else list(items)


def printable(text: str) -> str:
    """One bounded line with secrets masked and control characters escaped, whatever an agent put into it."""
    from handrail.text.credentials import mask

    text = mask(text).replace(UNKNOWN, "…")
    text = text if len(text) <= 1000 else f"{text[:700]} … {text[-250:]}"
    return text if text.isprintable() else "".join(char if is_plain(char) else repr(char)[1:-1] for char in text)


def is_plain(char: str) -> bool:
    """Python calls every space but one unprintable, and the joiners that emoji and several scripts need."""
    return char.isprintable() or char in "\xa0\u202f\u205f\u3000\u200c\u200d" or "\u2000" <= char <= "\u200a"


def subject_of(event: Event, *, whole: bool = True) -> str:
    """What the agent was doing, for the log. Prompts and the contents of files are left out."""
    if isinstance(event, BeforeCall | AfterCall):
        paths = (change.path.removeprefix(f"{event.origin.cwd}/") for change in event.call.changes[:5])
        return printable((whole and event.call.command) or " ".join((event.call.tool, *paths)))
    if isinstance(event, Commit):
        return printable(f"commit {event.tip[:12]} {event.branch}".strip())
    return printable(event.message) if isinstance(event, TurnEnd) else ""


def describe(error: BaseException) -> str:
    """An exception and where it arose, in one line."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" ({trace.tb_frame.f_globals.get('__name__')}, line {trace.tb_lineno})" if trace else ""
    return f"{type(error).__name__}: {error}{place}"
