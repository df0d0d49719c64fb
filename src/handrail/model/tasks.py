"""handrail's own tasks: what a task file asks for, and what is on record about it."""

from __future__ import annotations

from handrail.model.record import Record
from handrail.model.settings import ProjectPatterns, Table, Text, Texts, setting

OPEN, RUNNING, VERIFIED, BLOCKED, FAILED = "open", "running", "verified", "blocked", "failed"


class TaskFile(Table, kw_only=True):
    title: Text
    brief: str = ""
    accept: Texts = setting(min_length=1)
    role: Text | None = None
    after: Texts = ()
    frozen: ProjectPatterns = ()
    id: str = ""
    definition: str = ""  # a digest of `accept`
    derived = ("id", "definition")


class CommandResult(Record):
    command: str
    status: int | None  # None if it timed out
    output: tuple[str, ...]
    outcome: str = ""


class Facts(Record):
    """What a piece of evidence rests on. Only those that are given are stored and shown."""

    role: str | None = None
    commit: str | None = None
    uncommitted: bool = False
    commands: tuple[CommandResult, ...] = ()
    ref: str = ""  # where unfinished work is kept
    attempt: int = 0
    said: str = ""  # by the agent, as are the next two
    cost: float = 0
    denied: tuple[str, ...] = ()

    def plus(self, other: Facts) -> Facts:
        return self.replace(**vars(other))


class Evidence(Facts, kw_only=True):
    time: float
    kind: str
    reason: str


class TaskRecord(Record):
    definition: str  # the status speaks only for these `accept` commands
    status: str
    reason: str = ""
    attempts: int = 0
    evidence: tuple[Evidence, ...] = ()
    passed_on: str | None = None  # the content on which they last passed
    landing: Facts | None = None  # while the crew's branch is being moved
    objection: str | None = None  # a reviewer's

    def validate(self) -> None:
        if self.status not in (OPEN, RUNNING, VERIFIED, BLOCKED, FAILED):
            raise ValueError(f"{self.status!r} is no status")

    def noting(self, now: float, kind: str, reason: str = "", facts: Facts | None = None) -> TaskRecord:
        entry = Evidence(time=now, kind=kind, reason=reason, **vars(facts or Facts()))
        return self.replace(evidence=(*self.evidence, entry))


class PlannedTask(TaskFile, kw_only=True):
    record: TaskRecord
    waits_for: tuple[str, ...]  # those of `after` that are not verified yet

    @property
    def status(self) -> str:
        return self.record.status
