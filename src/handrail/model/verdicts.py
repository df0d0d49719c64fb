"""What guards say about an event, and what comes of it."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum

from handrail.model.events import BeforeCall, Event, Origin
from handrail.model.record import Record

WHOLE = "the gate as a whole"  # what fails where only the exit status tells


class GateResult(Record):
    name: str
    status: str  # passed, failed, or slow: there was no time to find out
    proof: str  # proven, or else why its pass means little
    reason: str = ""
    output: tuple[str, ...] = ()
    seconds: float = 0
    cached: bool = False
    command: str = ""  # for a slow one, what to run instead
    kind: str = ""
    failing: tuple[str, ...] = ()  # the tests or findings that make it fail, where it names them
    old: tuple[str, ...] = ()  # those that failed before the work began, and so do not
    flaky: tuple[str, ...] = ()  # those that failed once in two runs, and so do not
    is_new: bool = False  # it is known to have been better before the work began
    is_missing: bool = False  # its program is, as it was before the work began
    is_isolated: bool = False

    @property
    def summary(self) -> str:
        if self.status != "passed":
            return f"{self.name} {'failed' if self.status == 'failed' else 'was not run'}: {self.reason}{self.details}"
        if self.old == (WHOLE,):
            return f"{self.name} is red, as it was before the work began, so a new failure would not show"
        text = f"{self.name} {'has no new failure' if self.old else 'passed'} "
        text += "earlier on the same content" if self.cached else f"in {self.seconds:.1f} s"
        return text + self.caveat + self.details

    @property
    def caveat(self) -> str:
        return "" if self.proof == "proven" else f", but is not proven able to fail ({self.proof})"

    @property
    def details(self) -> str:
        from handrail.text.wording import shortened

        groups = {"failing": self.failing, "failing before too": self.old, "flaky": self.flaky}
        return "".join(f"; {label}: {', '.join(shortened(names, 3))}" for label, names in groups.items() if names)


class Turn(Record):
    """What a turn that is ending has done."""

    changed: tuple[str, ...] = ()  # files of the worktree, from its root


class Version(Record):
    """A watched file at one moment."""

    signature: list[int]  # changes whenever the file does
    link: str | None
    digest: str
    mode: int
    bytes: int
    lines: int


class Observed(Record):
    """A watched file that changed while an agent was at work, and not by following HEAD."""

    path: str
    what: str  # created, changed or deleted
    before: Version | None
    after: Version | None
    former_text: Callable[[], str]
    keep_at: str  # where a restore would move the new version
    restorable: bool
    certain: bool  # False if it changed between calls, while a background command ran, or nobody knows when


class Stake(Record):
    """Something that a call would destroy, and of which git has no copy."""

    subject: str
    path: str | None = None
    is_theirs: bool = False  # the agent did not make it
    is_swept: bool = False  # the call does not name it
    is_routine: bool = False  # it is saved if it can be, and is never a reason to ask
    unsaved: str = ""  # why no snapshot holds it
    snapshot: str = ""  # or else the id of the one that does


class Action(IntEnum):
    """What to do about an event, mildest first."""

    PASS = 0
    INFORM = 1
    WARN = 2
    ASK = 3
    BLOCK = 4


def action_for(mode: str, event: Event) -> Action:
    """How hard a finding lands. Only before a call can a person be asked."""
    if mode == "ask" and not isinstance(event, BeforeCall):
        return Action.BLOCK
    return Action.INFORM if mode == "on" else Action[mode.upper()]


class Finding(Record):
    """What a guard saw and what to do next. The guard's mode decides how hard it lands."""

    summary: str
    evidence: tuple[str, ...] = ()
    advice: str = ""
    path: str | None = None  # what a waiver must cover
    observed: Observed | None = None  # the change on disk that this is about
    remedy: str = ""  # for that change: "note" it for `handrail restore`, "restore" it, or "hold" the former policy
    output: tuple[str, ...] = ()  # lines that a command printed
    if_it_runs: bool = False  # it is beside the point if another guard blocks the call
    at_most: str = "block"  # the strictest mode that it warrants


class Ruling(Record):
    guard: str
    action: Action
    message: str


class Notice(Record):
    """A message for the person; the agent never sees it."""

    kind: str
    text: str
    if_it_runs: bool = False  # it is untrue of a call that is stopped
    is_quiet: bool = False  # it goes only into the log


class Reminder(Record):
    """Text for the agent to keep in mind."""

    text: str


class Mask(Record):
    """Text in a call's output that the model is not to see. It is never stored."""

    text: str
    mark: str
    name: str  # of its key, or of its format
    source: str  # where the value is kept, if that is known

    def __repr__(self) -> str:
        return self.mark


class Remember(Record):
    """A state update, made by `Key.set`."""

    key: str
    value: object
    scope: str
    if_it_runs: bool = False  # it is dropped for a call that is stopped
    has_text: bool = True


class Entry(Record):
    """A line of the log."""

    time: float
    session: str
    agent: str
    role: str
    kind: str  # a verdict's action, a notice's kind, or "error"
    guard: str
    message: str
    subject: str = ""  # the command, file or words that it is about
    call: str = ""

    @classmethod
    def of(cls, now: float, origin: Origin, kind: str, guard: str, message: str) -> Entry:
        return cls(now, origin.session, origin.agent, origin.role, kind, guard, message)


class Verdict(Record):
    action: Action = Action.PASS
    message: str = ""  # for the agent
    notices: tuple[str, ...] = ()  # for the person
    rulings: tuple[Ruling, ...] = ()
    errors: tuple[str, ...] = ()  # handrail's own, met on the way
    masks: tuple[Mask, ...] = ()  # for the call's output
    output: str = ""  # in a reply that is read back: what takes that output's place


class Reply(Record):
    """How a hook process answers."""

    status: int = 0
    stdout: str = ""
    stderr: str = ""


class UserError(Exception):
    """Something that the user can mend. Commands show it without a traceback and exit 2."""


class Outdated(Exception):
    """What a judgement rests on has changed since it was read, so the event must be judged again."""


class PolicyError(UserError):
    """Names the file, the line and the cause."""
