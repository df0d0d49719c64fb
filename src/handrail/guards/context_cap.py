"""context_cap: files that are loaded into every session stay small."""

from __future__ import annotations

import os
from collections.abc import Iterator

from handrail.guards import Trial, before_change, proposed
from handrail.model.events import Event, FileChange
from handrail.model.record import Json
from handrail.model.verdicts import Finding
from handrail.repo import patterns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards import Results
    from handrail.guards.world import World


_ADVICE = "Shorten it or drop what is stale, or move detail to another file and link to it. Shrinking it always passes."


def check(event: Event, settings: Json, world: World) -> Results:
    for change in proposed(event):
        if change.adds_text and (limit := _limit(change.path, settings, world)):
            before = world.read_before(change)
            change = change.replace(content=world.read(change.source)) if change.source else change
            template = "it would be {1}" if before is None else "now {}, would be {}"
            if (after := _size_after(change, before)) and (
                excess := _excess(_size(before or ""), after, limit, template)
            ):
                name = world.project.display(change.path)
                yield Finding(f"{name} would be over its size limit", excess, _ADVICE, change.path)
    for observed in world.observed:
        if observed.after and (limit := _limit(observed.path, settings, world)):
            former = observed.before or _size("")
            if excess := _excess(former, observed.after, limit, "was {}, is now {}"):
                name = world.project.display(observed.path)
                yield Finding(f"{name} has grown over its size limit", excess, _ADVICE, observed.path, observed)


def _limit(path: str, settings: Json, world: World) -> Json | None:
    names = patterns.spellings(path)
    # A watched name at the root is often a symlink, and its target is what gets edited.
    links = (os.path.join(world.project.root, limit["glob"].lstrip("/")) for limit in settings["limits"])
    names += [link for link in links if os.path.islink(link) and os.path.realpath(link) in names]
    return next(
        filter(None, (patterns.match(settings["limits"], name, world.project, anywhere=True) for name in names)), None
    )


def _size(text: str) -> dict[str, int]:
    try:
        size = len(text.encode(errors="surrogateescape"))
    except UnicodeEncodeError:  # half of a surrogate pair, from the agent
        size = len(text.encode(errors="surrogatepass"))
    return {"bytes": size, "lines": text.count("\n") + (text[-1:] not in ("", "\n"))}


def _size_after(change: FileChange, before: str | None) -> dict[str, int] | None:
    if (result := change.result(before)) is not None:
        return _size(result)
    if before is None or not change.edits:
        return None
    # The host matches more loosely than we do (curly quotes), so take it that each edit applies once.
    sizes = _size(before)
    for edit in change.edits:
        sizes["bytes"] += _size(edit.new)["bytes"] - _size(edit.old)["bytes"]
        sizes["lines"] += edit.new.count("\n") - edit.old.count("\n")
    return sizes


def _excess(before: Json, after: Json, limit: Json, template: str) -> tuple[str, ...]:
    return tuple(
        template.format(f"{before[unit]:,} {unit}", f"{after[unit]:,} {unit}")
        + f"; the limit is {limit[unit]:,} {unit}"
        + (f" ({limit[unit] / 1000:g} kB)" if unit == "bytes" and limit[unit] >= 1000 else "")
        for unit in ("bytes", "lines")
        if unit in limit and after[unit] > max(limit[unit], before[unit])
    )


def trials(settings: Json, world: World) -> Iterator[Trial]:
    for pattern in settings["limits"]:
        path = patterns.example(pattern, world.project)
        limit = _limit(path, settings, world) or pattern
        current = _size(world.read(path) or "")
        for unit, filler in (("bytes", "x"), ("lines", "\n")):
            if unit in limit and not pattern["negated"]:
                at_limit = min(limit[key] for key in (unit, "bytes") if key in limit)
                for fires, size in ((True, max(limit[unit], current[unit]) + 1), (False, at_limit)):
                    events = before_change(FileChange(path, content=filler * size))
                    yield Trial(f"{size:,} {unit} in {pattern['text']}", fires, events)
