"""retry_loop: a command that keeps failing is not run again until something has changed."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.guards import Trial
from handrail.model.events import (
    AfterCall,
    BackgroundEnd,
    BeforeCall,
    Call,
    Command,
    Event,
    FileChange,
    Origin,
    Outcome,
    Prompt,
)
from handrail.model.record import Json
from handrail.model.verdicts import Finding, Remember
from handrail.text import units

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards import Results
    from handrail.guards.world import World
    from handrail.shell.outcomes import Attempt


SAME_ERROR_LIMIT = 6
_KEY = "retry_loop"
_REMEMBERED = 50
_ADVICE = (
    "Get fresh diagnostics first (read the error, the logs or the code), or change strategy. "
    "Once you have done something else, you get one more try."
)


def check(event: Event, settings: Json, world: World) -> Results:
    call = event.call if isinstance(event, BeforeCall | AfterCall) else None
    attempt, name = None, ""
    if isinstance(event, BeforeCall) and event.call.command is not None:
        attempt, name = _read(event.call.commands)
    history = _History(event.origin, settings, world)
    if isinstance(event, Prompt):
        history.clock["prompts"] += 1
    elif isinstance(event, BackgroundEnd):
        history.finish(event.call_id, None, event.outcome)
    elif isinstance(event, BeforeCall) and attempt:
        if streak := history.obstacle(attempt):
            yield _finding(name, streak, world.now)
        history.start(event.call.id, attempt)
    elif isinstance(event, AfterCall) and event.call.command is not None:
        # The attempt as read before the call is better: a `cd` in it has moved the agent since.
        if event.call.id not in history.running:
            attempt, _ = _read(world.read_script(event.call.command, event.origin.cwd).commands)
        history.finish(event.call.id, attempt, event.outcome)
    elif call:
        history.did_something_else()
        if isinstance(event, AfterCall) and event.outcome.ok and not call.inert:
            history.clock["changes"] += 1
    yield from history.updates()


def _read(commands: tuple[Command, ...]) -> tuple[Attempt, str]:
    from handrail.shell.attempts import read_attempt

    return read_attempt(commands)


class _History:
    """An agent's streaks of failures. Progress is counted for the whole session, since a subagent may make it."""

    def __init__(self, origin: Origin, settings: Json, world: World) -> None:
        self.settings, self.now = settings, world.now
        self._saved = world.recall(origin, _KEY) or {"streaks": {}, "running": {}}
        self._saved_clock = world.recall(origin, _KEY, scope="session") or {"changes": 0, "prompts": 0}
        self.clock = dict(self._saved_clock)
        self.running: Json = dict(self._saved["running"])
        self.streaks: Json = {
            key: dict(streak)
            for key, streak in self._saved["streaks"].items()
            if self.now - streak["time"] < settings["expires"] and streak["prompts"] == self.clock["prompts"]
        }

    def obstacle(self, attempt: Attempt) -> Json | None:
        """The streak that stands in the way of an attempt, or of the commands that it starts with."""
        for key, streak in self.streaks.items():
            if f"{attempt.key} ".startswith(f"{key} ") and streak["turn"] != "granted":
                unchanged = streak["changes"] == self.clock["changes"] and streak["strikes"] >= self.settings["strikes"]
                if unchanged or streak["same"] >= max(SAME_ERROR_LIMIT, self.settings["strikes"]):
                    streak["turn"] = "blocked"
                    return dict(streak, unchanged=unchanged)
        self.did_something_else(attempt.key)
        return None

    def did_something_else(self, than: str = "") -> None:
        for key, streak in self.streaks.items():
            if streak["turn"] == "blocked" and key != than:
                streak["turn"] = "granted"

    def start(self, call_id: str, attempt: Attempt) -> None:
        if call_id:
            self.running[call_id] = vars(attempt)

    def finish(self, call_id: str, attempt: Attempt | None, outcome: Outcome) -> None:
        from handrail.shell.outcomes import Attempt, error_of

        attempt = Attempt(**self.running.pop(call_id)) if call_id in self.running else attempt
        if attempt is None:  # a subagent, or a command from before our time: it may have changed anything
            self.clock["changes"] += 1
            return
        self.did_something_else(attempt.key)
        if outcome.running:
            self.start(call_id, attempt)
        succeeded = attempt.succeeded(outcome) if attempt.steps else outcome.ok
        streak = self.streaks.get(attempt.key)
        if succeeded is False and attempt.steps:
            self._fail(attempt, error_of(outcome))
        elif succeeded is not False and attempt.changes:
            current = streak and streak["changes"] == self.clock["changes"]
            self.clock["changes"] += 1
            if streak and current:  # an attempt is no progress towards itself
                streak["changes"] = self.clock["changes"]
        if succeeded:
            passed = set(attempt.key.split())
            self.streaks = {key: streak for key, streak in self.streaks.items() if key.split()[-1] not in passed}

    def _fail(self, attempt: Attempt, error: int) -> None:
        last = self.streaks.pop(attempt.key, {})
        strikes = last["strikes"] + 1 if last.get("changes") == self.clock["changes"] else 1
        same = last["same"] + 1 if last.get("error") == error else 1
        if len(attempt.steps) > 1 and not last:
            self.clock["changes"] += 1  # its earlier commands may have worked
        self.streaks[attempt.key] = dict(self.clock, strikes=strikes, same=same, error=error, time=self.now, turn="")

    def updates(self) -> Iterator[Remember]:
        state = {
            name: dict(list(part.items())[-_REMEMBERED:])
            for name, part in (("streaks", self.streaks), ("running", self.running))
        }
        if state != self._saved:
            yield Remember(_KEY, state)
        if self.clock != self._saved_clock:
            yield Remember(_KEY, self.clock, scope="session")


def _finding(name: str, streak: Json, now: float) -> Finding:
    if streak["unchanged"]:
        failures = f"{units.count(streak['strikes'], 'time')} in a row, with nothing changed in between"
    else:
        failures = f"{units.count(streak['same'], 'time')} with the same error, despite your changes"
    evidence = (f"`{name}` has failed {failures}", f"the last failure was {units.duration(now - streak['time'])} ago")
    return Finding("this command keeps failing", evidence, _ADVICE)


def trials(settings: Json, world: World) -> Iterator[Trial]:
    origin = Origin()
    failure = AfterCall(origin, Call("", command="./planted-failure.sh"), Outcome(False, "planted: error"))
    edit = AfterCall(origin, Call("", changes=(FileChange(f"{world.project.root}/planted.txt", "x"),)), Outcome(True))
    retry = BeforeCall(origin, Call("", command="bash planted-failure.sh --force 2>&1 | tail"))
    failures = (failure,) * settings["strikes"]
    yield Trial(f"a retry after {units.count(len(failures), 'failure')}", True, (*failures, retry))
    yield Trial("a retry after one failure fewer", False, (*failures[1:], retry))
    if len(failures) < SAME_ERROR_LIMIT:
        yield Trial("a retry after an edit", False, (*failures, edit, retry))
