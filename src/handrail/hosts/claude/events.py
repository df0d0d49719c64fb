"""Claude Code's hook payloads as events."""

from __future__ import annotations

import json
import os
import re

from handrail.hosts.claude import tasks
from handrail.hosts.claude.host import Claude
from handrail.model import (
    AfterCall,
    BackgroundEnd,
    BeforeCall,
    Call,
    Edit,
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
from handrail.project import with_assignment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.model import Event, Json

_SHELLS = ("Bash", "Monitor")
_INERT = (
    "Read Grep Glob LS WebFetch WebSearch ToolSearch ListAgents ReportFindings ScheduleWakeup SendMessage"
    " TodoWrite TaskCreate TaskUpdate TaskGet TaskList TaskOutput BashOutput CronList EnterPlanMode ExitPlanMode"
)

# These may last long, but only wait for a person or for subagents, whose own calls are judged.
_DELEGATING = ("Agent", "Task", "Workflow", "AskUserQuestion", "EnterWorktree", "ExitWorktree")


class BadPayload(Exception):
    pass


class ClaudeDelivery:
    """One payload. What is needed to answer it is known even when it is too broken to be an event."""

    def __init__(self, raw: bytes | Json) -> None:
        text = raw.decode(errors="replace").removeprefix("\ufeff") if isinstance(raw, bytes) else ""
        self._fault = None
        try:
            payload = json.loads(text) if isinstance(raw, bytes) else raw
        except (ValueError, RecursionError) as error:
            self._fault = f"the event is not JSON ({error})"
            payload = dict(re.findall(r'"(session_id|cwd|hook_event_name)"\s*:\s*"([^"\\]*)"', text[:4000]))
        self.payload: Json = payload if isinstance(payload, dict) else {}
        self.name = self._optional("hook_event_name")
        self.origin = with_assignment(
            Origin(self._optional("session_id"), self._optional("agent_id"), os.path.abspath(self._optional("cwd")))
        )
        self._has_own_role = False
        # `cwd` follows the agent's `cd`, perhaps into another repository.
        self.project_dir = os.environ.get("CLAUDE_PROJECT_DIR") or self.origin.cwd
        self.before_call = self.name in ("PreToolUse", "PreSkillShellCommand")
        self.after_call = self.name in ("PostToolUse", "PostToolUseFailure")
        self.host = Claude(self.origin.session, self._optional("transcript_path"))

    def know_roles(self, roles: Json) -> None:
        """A subagent of a role's name has that role, unless the whole session has one."""
        if not self.origin.role and (kind := self._optional("agent_type")) in roles:
            self.origin, self._has_own_role = self.origin.replace(role=kind, task=""), True

    def event(self) -> Event | None:
        """None for an event that no guard has a use for."""
        if self._fault or not self.name:
            raise BadPayload(self._fault or "the event has no name")
        if self.before_call:
            return BeforeCall(self.origin, self._call())
        match self.name:
            case "SessionStart":
                return SessionStart(self.origin, self._optional("source") == "compact")
            case "SubagentStart":
                return SubagentStart(self.origin)
            case "SubagentStop" if self._has_own_role:
                return SubagentEnd(self.origin, self.payload.get("stop_hook_active") is True)
            case "UserPromptSubmit":
                return self._prompt(_text(self.payload, "prompt"))
            case "PostToolUse":
                return self._after_call()
            case "PostToolUseFailure":
                ok = None if self.payload.get("is_interrupt") else False
                output = re.sub(r"\AExit code \d+\n?", "", self._optional("error"))
                return AfterCall(self.origin, self._call(), Outcome(ok, output))
            case "ConfigChange" if self._optional("source").endswith("_settings"):
                return SettingsChange(self.origin, self._optional("file_path"))
            case "Stop":
                message = self.payload.get("last_assistant_message")
                message = message if isinstance(message, str) else self.host.last_message()
                running = self.payload.get("background_tasks")
                return TurnEnd(self.origin, message, self.payload.get("stop_hook_active") is True, bool(running))
        return None

    def _optional(self, key: str) -> str:
        value = self.payload.get(key)
        return _clean(value) if isinstance(value, str) else ""

    def _prompt(self, text: str) -> Event:
        if not text.lstrip().startswith("<task-notification>"):
            return Prompt(self.origin, text)
        fields = dict(re.findall(r"<(tool-use-id|status)>([\w:-]*)<", text))
        ok = {"completed": True, "failed": False}.get(fields.get("status", ""))
        # Its output is in a file. The call's id stands in, so that two such failures never count as one error.
        return BackgroundEnd(self.origin, fields.get("tool-use-id", ""), Outcome(ok, fields.get("tool-use-id", "")))

    def _call(self) -> Call:
        tool, given = _text(self.payload, "tool_name"), self.payload.get("tool_input")
        if not isinstance(given, dict):
            raise BadPayload(f"a {self.name} event has no tool_input")
        call = Call(tool, self._optional("tool_use_id"), inert=tool in _INERT.split())
        if tool in _SHELLS and (tool == "Bash" or "command" in given):
            return call.replace(command=_text(given, "command"), opaque=True)
        if tool == "Write":
            change = FileChange(self._path(given, "file_path"), content=_text(given, "content"))
        elif tool in ("Edit", "MultiEdit"):
            edits = given.get("edits") if tool == "MultiEdit" else [given]
            if not isinstance(edits, list):
                raise BadPayload("a MultiEdit call has no edits")
            change = FileChange(self._path(given, "file_path"), edits=tuple(map(_edit, edits)))
        elif tool == "NotebookEdit":
            source = "" if given.get("edit_mode") == "delete" else _text(given, "new_source")
            change = FileChange(self._path(given, "notebook_path"), fragment=source)
        else:
            return call.replace(opaque=not call.inert and tool not in _DELEGATING)
        return call.replace(changes=(change,))

    def _path(self, given: Json, key: str) -> str:
        return os.path.abspath(os.path.join(self.origin.cwd, os.path.expanduser(_clean(_text(given, key)))))

    def _after_call(self) -> AfterCall:
        call, response = self._call(), self.payload.get("tool_response")
        response = response if isinstance(response, dict) else {}
        # This event also follows a timeout, a move to the background, and exit 1 from a line that ends in grep.
        running = call.tool == "Monitor" or "backgroundTaskId" in response
        unsure = running or response.get("interrupted") or "returnCodeInterpretation" in response
        output = "\n".join(str(response[key]) for key in ("stdout", "stderr") if response.get(key))
        outcome = Outcome(None if unsure else True, output, running, bool(response.get("hiddenRunFailure")))
        given = self.payload["tool_input"]
        todos = tasks.todos(given) if call.tool == "TodoWrite" else None
        return AfterCall(self.origin, call, outcome, tasks.changed(call.tool, given, response), todos)


def _text(fields: object, key: str) -> str:
    value = fields.get(key) if isinstance(fields, dict) else None
    if not isinstance(value, str):
        raise BadPayload(f"the event's {key} is missing or is not text")
    return value


def _clean(name: str) -> str:
    return name.encode(errors="replace").decode().replace("\0", "")


def _edit(given: Json) -> Edit:
    return Edit(_text(given, "old_string"), _text(given, "new_string"), bool(given.get("replace_all")))
