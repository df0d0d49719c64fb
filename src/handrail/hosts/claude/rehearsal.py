"""Stand in for Claude Code: its payload for an event, and how it reads a reply."""

import os
import uuid

from handrail.hosts.rehearsal import Answer, Undelivered, Unsupported, spoken
from handrail.model.events import (
    AfterCall,
    BeforeCall,
    Call,
    Event,
    Prompt,
    SessionStart,
    SettingsChange,
    SubagentStart,
    TurnEnd,
)
from handrail.model.record import Json
from handrail.model.verdicts import Action, Verdict


def read_answer(answer: Answer, event: Event) -> Verdict:
    if answer.status not in (0, 2):
        raise Undelivered(answer.failure)
    verdict, specific = spoken(answer.output), answer.output.get("hookSpecificOutput", {})
    if answer.status == 2:
        return verdict.replace(action=Action.BLOCK, message=answer.stderr)
    if specific.get("permissionDecision") == "ask":
        return verdict.replace(action=Action.ASK, message=specific["permissionDecisionReason"])
    return verdict.replace(output=str(specific.get("updatedToolOutput", "")))


def payload_for(event: Event) -> Json:
    common = {"session_id": event.origin.session, "cwd": event.origin.cwd, "transcript_path": os.devnull}
    match event:
        case SessionStart():
            return {**common, "hook_event_name": "SessionStart", "source": "compact" if event.compacted else "startup"}
        case SubagentStart():
            return {**common, "hook_event_name": "SubagentStart", "agent_id": "planted", "agent_type": "Explore"}
        case SettingsChange():
            return {**common, "hook_event_name": "ConfigChange", "source": "local_settings", "file_path": event.path}
        case Prompt():
            return {**common, "hook_event_name": "UserPromptSubmit", "prompt": event.text}
        case TurnEnd():
            return {
                **common,
                "hook_event_name": "Stop",
                "last_assistant_message": event.message,
                "stop_hook_active": event.continued,
            }
        case BeforeCall():
            return {**common, "hook_event_name": "PreToolUse", **_call(event.call)}
        case AfterCall() if event.outcome.ok is False:
            return {
                **common,
                "hook_event_name": "PostToolUseFailure",
                **_call(event.call),
                "error": f"Exit code 1\n{event.outcome.output}",
            }
        case AfterCall():
            response = {"tool_response": {"stdout": event.outcome.output}}
            return {**common, "hook_event_name": "PostToolUse", **_call(event.call), **response, **_task_call(event)}
    raise Unsupported


def _call(call: Call) -> Json:
    tool = call.tool
    given: Json = {"file_path": call.reads[0]} if call.reads else {}
    if call.command is not None:
        tool, given = "Bash", {"command": call.command}
    for change in call.changes:
        edits = [
            {"old_string": edit.old, "new_string": edit.new, "replace_all": edit.everywhere} for edit in change.edits
        ]
        if change.fragment is not None:
            tool, given = "NotebookEdit", {"notebook_path": change.path, "new_source": change.fragment}
        elif not edits:
            tool, given = "Write", {"file_path": change.path, "content": change.content}
        elif len(edits) == 1:
            tool, given = "Edit", {"file_path": change.path, **edits[0]}
        else:
            tool, given = "MultiEdit", {"file_path": change.path, "edits": edits}
    return {"tool_name": tool, "tool_input": given, "tool_use_id": call.id or f"toolu_{uuid.uuid4().hex}"}


def _task_call(event: AfterCall) -> Json:
    if event.todos is not None:
        todos = [{"content": todo.title, "status": todo.status} for todo in event.todos]
        return {"tool_name": "TodoWrite", "tool_input": {"todos": todos}}
    if not event.tasks:
        return {}
    (task,) = event.tasks
    if task.title:
        response = {"task": {"id": task.id, "subject": task.title}}
        return {"tool_name": "TaskCreate", "tool_input": {"subject": task.title}, "tool_response": response}
    return {
        "tool_name": "TaskUpdate",
        "tool_input": {"taskId": task.id, "status": task.status},
        "tool_response": {"success": True},
    }
