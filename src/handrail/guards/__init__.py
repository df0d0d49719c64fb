"""The registry of guards, and what a guard may rely on.

A guard is a module with two functions:

    check(event, settings, world)  yields findings, notices and state updates, and changes nothing itself
    trials(settings, world)        yields the planted violations and near misses that `handrail prove` sends
"""

from __future__ import annotations

import sys
from collections.abc import Iterator

from handrail.model.events import (
    AfterCall,
    BackgroundEnd,
    BeforeCall,
    Call,
    Commit,
    Event,
    FileChange,
    Origin,
    Outcome,
    Prompt,
    SessionStart,
    SettingsChange,
    SubagentEnd,
    SubagentStart,
    TurnEnd,
)
from handrail.model.record import Json, Record
from handrail.model.verdicts import Context, Finding, Notice, Remember

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol, TypeAlias

    from handrail.guards.world import World

    Results: TypeAlias = Iterator[Context | Finding | Notice | Remember]

    class Guard(Protocol):
        def check(self, event: Event, settings: Json, world: World) -> Results: ...
        def trials(self, settings: Json, world: World) -> Iterator[Trial]: ...


_ON_DISK = (BeforeCall, AfterCall, BackgroundEnd, TurnEnd)

# Each guard with the events that it wants. Those that keep state come last, to hold the store's lock briefly.
GUARDS: dict[str, tuple[type[Event], ...]] = {
    "protect": (*_ON_DISK, Commit),
    "tamper": (*_ON_DISK, SessionStart, SettingsChange),
    "destructive": (BeforeCall,),
    "rule": (BeforeCall,),
    "gate": (Commit,),
    "context_cap": (*_ON_DISK, Commit),
    "approval": (Prompt,),
    "briefing": (SessionStart, SubagentStart),
    "secrets": (BeforeCall, AfterCall, Commit),
    "boundary": (BeforeCall, AfterCall, Commit, Prompt, SessionStart, SubagentStart, SubagentEnd, TurnEnd),
    "false_done": (AfterCall, Prompt, TurnEnd),
    "retry_loop": (BeforeCall, AfterCall, BackgroundEnd, Prompt),
}
_NAMED = ("rule", "gate")
BUILT_IN = tuple(name for name in GUARDS if name not in _NAMED)


class Trial(Record):
    """Events for a fresh session. The guard must speak at the last one if `fires`, and else keep quiet."""

    name: str
    fires: bool
    events: tuple[Event, ...]
    plant: tuple[str, str] | None = None  # a file and its text, written before the last event, in a scratch project


def configured(policy: Json) -> Iterator[tuple[str, str, Json]]:
    """Each guard's name, module and settings. The user's own are named `rule.NAME` and `gate.NAME`."""
    for module in GUARDS:
        if module in _NAMED:
            yield from ((f"{module}.{name}", module, settings) for name, settings in policy[module].items())
        else:
            yield module, module, policy[module]


def is_concerned(module: str, settings: Json, event: Event) -> bool:
    """Asked before a guard is imported, which is most of its cost."""
    is_idle = module == "boundary" and not (event.origin.role or settings["roles"])
    return isinstance(event, GUARDS[module]) and settings["mode"] != "off" and not is_idle


def proposed(event: Event) -> tuple[FileChange, ...]:
    """The changes that can still be refused."""
    return event.call.changes if isinstance(event, BeforeCall) else event.changes if isinstance(event, Commit) else ()


def before_shell(command: str) -> tuple[Event, ...]:
    return (BeforeCall(Origin(), Call("", command=command)),)


def before_change(change: FileChange) -> tuple[Event, ...]:
    return (BeforeCall(Origin(), Call("", changes=(change,))),)


def around_script() -> tuple[Event, ...]:
    call = Call("", "planted", command="./planted-script.sh")
    return BeforeCall(Origin(), call), AfterCall(Origin(), call, Outcome(True))


def load_guard(name: str) -> Guard:
    __import__(module := f"{__name__}.{name}")
    guard: Guard = sys.modules[module]
    return guard
