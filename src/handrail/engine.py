"""Run the guards on an event and reach one verdict. A guard's crash stops here."""

from __future__ import annotations

from collections.abc import Callable

from handrail.guards import configured, is_concerned, load_guard
from handrail.model.events import AfterCall, BackgroundEnd, BeforeCall, Event
from handrail.model.record import Json
from handrail.model.verdicts import Action, Context, Finding, Notice, Remember, Ruling, Verdict
from handrail.text.wording import describe, printable, render, subject_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards.world import World


MODES = {"on": Action.INFORM, "warn": Action.WARN, "ask": Action.ASK, "block": Action.BLOCK}
_ASKED = "engine.asked"
_PAST_LIMITS = (
    "a command was too long, too deep or named too many files to be read in full; the disk is checked after it."
)


def judge(event: Event, policy: Json, world: World) -> tuple[Verdict, list[str]]:
    """The strictest verdict of any guard, and the internal errors met on the way."""
    hearing = _Hearing(event, world)
    hearing.attempt("reading the command", hearing.read_command)
    hearing.attempt("running the gates", world.run_gates, event)  # first, since no lock may be held for that long
    hearing.attempt("looking at the disk", lambda: world.observe(hearing.event))
    for name, module, settings in configured(policy):
        if is_concerned(module, settings, event):
            hearing.attempt(name, hearing.hear, name, module, settings)
    return hearing.conclude(), hearing.errors


def action_for(mode: str, event: Event) -> Action:
    return Action.BLOCK if mode == "ask" and not isinstance(event, BeforeCall) else MODES[mode]


class _Hearing:
    def __init__(self, event: Event, world: World) -> None:
        self.event, self.world = event, world
        self.errors: list[str] = []
        self._heard: list[tuple[str, str, list[Context | Finding | Notice | Remember]]] = []

    def attempt(self, what: str, action: Callable[..., None], *args: object) -> None:
        try:
            action(*args)
        except Exception as error:
            self.errors.append(f"{what} crashed: {describe(error)}")

    def read_command(self) -> None:
        if isinstance(event := self.event, BeforeCall) and event.call.command is not None:
            script = self.world.read_script(event.call.command, event.origin.cwd)
            self.event = event.replace(call=event.call.replace(commands=script.commands, changes=script.changes))
            if script.past_limits:
                self._heard.append(("shell", "warn", [Notice("limit", _PAST_LIMITS)]))

    def hear(self, name: str, module: str, settings: Json) -> None:
        if results := list(load_guard(module).check(self.event, settings, self.world)):
            self._heard.append((name, settings["mode"], results))

    def conclude(self) -> Verdict:
        world, origin = self.world, self.event.origin
        fresh = not (key := _delivery_key(self.event)) or world.first_delivery(origin, key)
        rulings, notices, entries = [], [], []
        for name, mode, results in self._heard:
            findings = [result for result in results if isinstance(result, Finding)]
            standing = [finding for finding in findings if not self._is_excused(name, finding)]
            entries += [
                ("waived", name, render([finding], name)) for finding in findings[:10] if finding not in standing[:10]
            ]
            if standing:
                rulings.append(ruling := self._rule(name, mode, standing))
                entries.append((ruling.action.name.lower(), name, ruling.message))
            for result in results:
                if isinstance(result, Context):
                    rulings.append(Ruling(name, Action.INFORM, f"{result.text}\n[handrail: {name}]"))
                elif isinstance(result, Remember) and fresh:
                    world.remember(origin, result)
                elif isinstance(result, Notice) and (standing or not findings):
                    notices.append(f"handrail: {printable(result.text)}")
                    entries.append((result.kind, name, printable(result.text)))
        if fresh:
            self._log(entries)
        action = max((ruling.action for ruling in rulings), default=Action.PASS)
        return Verdict(action, "\n".join(ruling.message for ruling in rulings), tuple(notices), tuple(rulings))

    def _log(self, entries: list[tuple[str, str, str]]) -> None:
        event, world = self.event, self.world
        call = event.call.id if isinstance(event, BeforeCall | AfterCall) else ""
        if isinstance(event, AfterCall) and call:
            asked = (key.partition(" ") for key in world.recall(event.origin, _ASKED) or ())
            entries += [("approved", guard, "") for id, _, guard in asked if id == call]
        # A secret that the shell puts together from pieces cannot be masked in the command.
        subject = subject_of(event, whole=all(guard != "secrets" for _, guard, _ in entries)) if entries else ""
        for entry in entries:
            world.log(event.origin, *entry, subject, call)

    def _is_excused(self, guard: str, finding: Finding) -> bool:
        """By a waiver, or because the call ran after a person was asked about this very thing."""
        if isinstance(self.event, AfterCall):
            asked = (self.world.recall(self.event.origin, _ASKED) or {}).get(f"{self.event.call.id} {guard}", ())
            if None in asked or finding.path in asked:
                return True
        return self.world.waived(guard, finding.path)

    def _rule(self, guard: str, mode: str, findings: list[Finding]) -> Ruling:
        event, action = self.event, action_for(mode, self.event)
        # What may be a person's doing is told, but is no reason to refuse an innocent call or prompt.
        if all(finding.observed and not finding.observed.certain for finding in findings):
            action = min(action, Action.WARN)
        if action is Action.ASK and isinstance(event, BeforeCall) and event.call.id:
            asked = list((self.world.recall(event.origin, _ASKED) or {}).items())[-20:]
            asked.append((f"{event.call.id} {guard}", [finding.path for finding in findings]))
            self.world.remember(event.origin, Remember(_ASKED, dict(asked)))
        for finding in findings:
            if finding.remedy:
                self.attempt(f"{guard}'s {finding.remedy}", self.world.remedy, finding)
        return Ruling(guard, action, render(findings, guard))


def _delivery_key(event: Event) -> str | None:
    if isinstance(event, BackgroundEnd):
        return event.call_id and f"end {event.call_id}"
    if isinstance(event, BeforeCall | AfterCall):
        return event.call.id and f"{type(event).__name__} {event.call.id}{event.call.occasion}"
    return None
