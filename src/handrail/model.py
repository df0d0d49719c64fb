"""What hosts, the engine and guards say to each other. Nothing here knows a host's field names."""

from __future__ import annotations

from enum import IntEnum

from handrail.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    Json: TypeAlias = dict[str, Any]


class Edit(Record):
    old: str
    new: str
    everywhere: bool = False


class FileChange(Record):
    """A write to an absolute path, of which at most one of `content`, `edits` and `fragment` is known."""

    path: str
    content: str | None = None
    edits: tuple[Edit, ...] = ()
    fragment: str | None = None  # goes somewhere into the file, as a notebook's cell does

    def result(self, before: str | None) -> str | None:
        """The file's text afterwards, or None if that cannot be known."""
        if self.content is not None:
            return self.content
        if before is None or not self.edits:
            return None
        # Editing tools match on LF and keep the file's own line ending.
        crlf = before.count("\r\n") * 2 > before.count("\n")
        text = before.replace("\r\n", "\n")
        for edit in self.edits:
            old, new = edit.old.replace("\r\n", "\n"), edit.new.replace("\r\n", "\n")
            if old not in text:
                return None
            text = text.replace(old, new, -1 if edit.everywhere and old else 1)
        return text.replace("\n", "\r\n") if crlf else text


class Task(Record):
    id: str
    title: str  # empty in an update that leaves it as it was
    status: str  # pending, in_progress, completed or deleted; likewise


class Call(Record):
    tool: str  # the host's name for it
    id: str = ""
    command: str | None = None
    changes: tuple[FileChange, ...] = ()
    inert: bool = False  # known to change nothing in the project


class Outcome(Record):
    ok: bool | None  # None when the host does not say, or the command is still running
    output: str = ""
    running: bool = False
    hides_failure: bool = False  # the host saw a failure behind a zero exit status


class Origin(Record):
    session: str = ""
    agent: str = ""  # empty for the main agent
    cwd: str = "/"


class Event(Record):
    origin: Origin


class SessionStart(Event):
    pass


class Prompt(Event):
    """Something that a person typed."""

    text: str


class BeforeCall(Event):
    call: Call


class AfterCall(Event):
    call: Call
    outcome: Outcome
    tasks: tuple[Task, ...] = ()  # the tasks that the call created or updated
    todos: tuple[Task, ...] | None = None  # the agent's whole list, from a tool that rewrites it


class BackgroundEnd(Event):
    """A call that went on in the background has ended."""

    call_id: str
    outcome: Outcome


class TurnEnd(Event):
    message: str
    continued: bool = False  # a hook has already sent the agent back in this turn


class Action(IntEnum):
    """What to do about an event, mildest first."""

    PASS = 0
    INFORM = 1
    WARN = 2
    ASK = 3
    BLOCK = 4


class Finding(Record):
    """What a guard saw and what to do next. The guard's mode decides how hard it lands."""

    summary: str
    evidence: tuple[str, ...] = ()
    advice: str = ""


class Notice(Record):
    """A message for the person; the agent never sees it."""

    kind: str
    text: str


class Remember(Record):
    """A state update, private to one agent unless `shared` with its whole session."""

    key: str
    value: Json
    shared: bool = False


class Verdict(Record):
    action: Action = Action.PASS
    message: str = ""  # for the agent
    notices: tuple[str, ...] = ()  # for the person


class Reply(Record):
    """How a hook process answers."""

    status: int = 0
    stdout: str = ""
    stderr: str = ""


class UserError(Exception):
    """Something that the user can mend. Commands show it without a traceback and exit 2."""
