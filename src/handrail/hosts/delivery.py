"""What the hosts' payloads have in common."""

from __future__ import annotations

import json
import os
import re

from handrail.live.disk import Host
from handrail.model.events import Edit, Event, Origin, Task
from handrail.model.record import Json
from handrail.model.verdicts import Action, Reply, Verdict
from handrail.repo.files import fingerprint
from handrail.repo.project import with_assignment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards.world import World


class BadPayload(Exception):
    pass


class Delivery:
    """One payload. What is needed to answer it is known even when it is too broken to be an event."""

    BEFORE: tuple[str, ...] = ("PreToolUse",)
    AFTER: tuple[str, ...] = ("PostToolUse",)

    def __init__(self, raw: bytes | Json) -> None:
        text = raw.decode(errors="replace").removeprefix("\ufeff") if isinstance(raw, bytes) else ""
        self._fault = None
        try:
            payload = json.loads(text) if isinstance(raw, bytes) else raw
        except (ValueError, RecursionError) as error:
            self._fault = f"the event is not JSON ({error})"
            payload = dict(re.findall(r'"(session_id|cwd|hook_event_name)"\s*:\s*"([^"\\]*)"', text[:4000]))
        self.payload: Json = payload if isinstance(payload, dict) else {}
        self.name = self.optional("hook_event_name")
        self.origin = with_assignment(
            Origin(self.optional("session_id"), self.optional("agent_id"), os.path.abspath(self.optional("cwd")))
        )
        self.has_own_role = self.can_ask = False
        self.before_call, self.after_call = self.name in self.BEFORE, self.name in self.AFTER
        self.project_dir, self.host = self.origin.cwd, Host()

    def event(self) -> Event | None:
        """None for an event that no guard has a use for."""
        if self._fault or not self.name:
            raise BadPayload(self._fault or "the event has no name")
        return self._event()

    def reply(self, verdict: Verdict) -> Reply:
        raise NotImplementedError

    def know_roles(self, roles: Json) -> None:
        """A subagent of a role's name has that role, unless the whole session has one."""
        if not self.origin.role and (kind := self.optional("agent_type")) in roles:
            self.origin, self.has_own_role = self.origin.replace(role=kind, task=""), True

    def recall(self, world: World) -> None:
        """Before `event`: for a host whose payloads can be read only in the light of earlier ones."""

    def remember(self, world: World, verdict: Verdict) -> None:
        pass

    def optional(self, key: str) -> str:
        value = self.payload.get(key)
        return clean(value) if isinstance(value, str) else ""

    def tool(self) -> tuple[str, Json]:
        name, given = required(self.payload, "tool_name"), self.payload.get("tool_input")
        if not isinstance(given, dict):
            raise BadPayload(f"a {self.name} event has no tool_input")
        return name, given

    def path(self, given: Json, key: str) -> str:
        return self.locate(required(given, key))

    def locate(self, name: str) -> str:
        return os.path.abspath(os.path.join(self.origin.cwd, os.path.expanduser(clean(name))))

    def _event(self) -> Event | None:
        raise NotImplementedError

    def _json_reply(self, verdict: Verdict, takes_context: bool, **specific: object) -> Reply:
        """For a host that cannot ask, and on which a block after a call would replace the call's result."""
        output: Json = {}
        if for_user := [*verdict.notices, *[verdict.message] * (verdict.action is Action.WARN)]:
            output["systemMessage"] = "\n".join(for_user)
        if verdict.action >= Action.ASK and not self.after_call:
            output |= {"decision": "block", "reason": verdict.message}
        elif verdict.message and takes_context:
            specific["additionalContext"] = verdict.message
        if specific:
            output["hookSpecificOutput"] = {"hookEventName": self.name, **specific}
        return Reply(0, json.dumps(output) + "\n" if output else "")


def required(fields: object, key: str) -> str:
    value = fields.get(key) if isinstance(fields, dict) else None
    if not isinstance(value, str):
        raise BadPayload(f"the event's {key} is missing or is not text")
    return value


def clean(name: str) -> str:
    return name.encode(errors="replace").decode().replace("\0", "")


def edit_from(given: Json, everywhere: str) -> Edit:
    return Edit(required(given, "old_string"), required(given, "new_string"), bool(given.get(everywhere)))


def todo_list(listed: object, title: str) -> tuple[Task, ...]:
    """From a tool that rewrites the whole list. A to-do has no id but its wording."""
    items = [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
    found = ((str(item.get(title, "")), str(item.get("status"))) for item in items)
    statuses = {"cancelled": "deleted", "blocked": "pending"}
    return tuple(Task(f"todo-{fingerprint(text)}", text, statuses.get(status, status)) for text, status in found)


def last_row(path: str, marker: bytes) -> Json:
    """The last JSON line that holds `marker`, near the end of a transcript that may be huge."""
    import mmap

    if not os.path.isfile(path):
        return {}
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as rows:
            if (found := rows.rfind(marker, max(len(rows) - 4_000_000, 0))) < 0:
                return {}
            rows.seek(rows.rfind(b"\n", 0, found) + 1)
            row = json.loads(rows.readline())
    except (OSError, ValueError, RecursionError):
        return {}
    return row if isinstance(row, dict) else {}
