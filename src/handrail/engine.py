"""Run the guards on an event and reach one verdict. A guard's crash stops here."""

from __future__ import annotations

from handrail.guards import GUARDS, load_guard
from handrail.model import Action, AfterCall, BackgroundEnd, BeforeCall, Finding, Notice, Remember, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards.world import World
    from handrail.model import Event, Json

MODES = {"on": Action.INFORM, "warn": Action.WARN, "ask": Action.ASK, "block": Action.BLOCK}


def judge(event: Event, policy: Json, world: World) -> tuple[Verdict, list[str]]:
    """The strictest verdict of any guard, and the internal errors met on the way."""
    results: list[tuple[str, Finding | Notice | Remember]] = []
    errors = []
    for name, events in GUARDS.items():
        if isinstance(event, events) and policy[name]["mode"] != "off":
            try:
                results += [(name, result) for result in load_guard(name).check(event, policy[name], world)]
            except Exception as error:
                errors.append(f"{name} crashed: {describe(error)}")

    fresh = not (key := _delivery_key(event)) or world.first_delivery(event.origin, key)
    action, messages, notices = Action.PASS, [], []
    for name, result in results:
        if isinstance(result, Remember):
            if fresh:
                world.remember(event.origin, result)
            continue
        if isinstance(result, Notice):
            kind, text = result.kind, printable(result.text)
            notices.append(f"handrail: {text}")
        else:
            level = action_for(policy[name]["mode"], event)
            kind, text, action = level.name.lower(), render(result, name), max(action, level)
            messages.append(text)
        if fresh:
            world.log(event.origin, kind, name, text)
    return Verdict(action, "\n".join(messages), tuple(notices)), errors


def action_for(mode: str, event: Event) -> Action:
    return Action.BLOCK if mode == "ask" and not isinstance(event, BeforeCall) else MODES[mode]


def render(finding: Finding, guard: str) -> str:
    lines = [*(f"- {item}" for item in finding.evidence), *filter(None, [finding.advice]), f"[handrail: {guard}]"]
    return "\n   ".join(map(printable, (f"GUARDRAIL: {finding.summary}{':' if finding.evidence else '.'}", *lines)))


def printable(text: str) -> str:
    """One bounded line with secrets masked and control characters escaped, whatever an agent put into it."""
    from handrail.credentials import mask

    text = mask(text)
    text = text if len(text) <= 1000 else f"{text[:700]} … {text[-250:]}"
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def describe(error: BaseException) -> str:
    """An exception and where it arose, in one line."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" ({trace.tb_frame.f_globals.get('__name__')}, line {trace.tb_lineno})" if trace else ""
    return f"{type(error).__name__}: {error}{place}"


def _delivery_key(event: Event) -> str | None:
    if isinstance(event, BackgroundEnd):
        return event.call_id and f"end {event.call_id}"
    if isinstance(event, BeforeCall | AfterCall):
        return event.call.id and f"{type(event).__name__} {event.call.id}"
    return None
