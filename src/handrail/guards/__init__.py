"""The registry of guards, and what a guard may rely on.

A guard is a module with two functions:

    check(event, settings, world)  yields findings, notices and state updates, and changes nothing itself
    trials(settings, world)        yields the planted violations and near misses that `handrail prove` sends
"""

from __future__ import annotations

import sys

from handrail.model import AfterCall, BackgroundEnd, BeforeCall, Event, Prompt, TurnEnd
from handrail.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Protocol, TypeAlias

    from handrail.guards.world import World
    from handrail.model import Finding, Json, Notice, Remember

    Results: TypeAlias = Iterator[Finding | Notice | Remember]

    class Guard(Protocol):
        def check(self, event: Event, settings: Json, world: World) -> Results: ...
        def trials(self, settings: Json, world: World) -> Iterator[Trial]: ...


# Each guard with the events that it wants. Those that keep state come last, to hold the store's lock briefly.
GUARDS: dict[str, tuple[type[Event], ...]] = {
    "secrets": (BeforeCall,),
    "context_cap": (BeforeCall,),
    "approval": (Prompt,),
    "false_done": (AfterCall, Prompt, TurnEnd),
    "retry_loop": (BeforeCall, AfterCall, BackgroundEnd, Prompt),
}


class Trial(Record):
    """Events for a fresh session. The guard must speak at the last one if `fires`, and else keep quiet."""

    name: str
    fires: bool
    events: tuple[Event, ...]


def load_guard(name: str) -> Guard:
    __import__(module := f"{__name__}.{name}")
    guard: Guard = sys.modules[module]
    return guard
