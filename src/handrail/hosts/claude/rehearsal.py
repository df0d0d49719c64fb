"""Stand in for Claude Code: send events through the installed hooks, and read the replies as it would."""

import json
import os
import subprocess
import uuid

from handrail.hosts.claude.health import Wiring
from handrail.hosts.claude.settings import Handler
from handrail.model import (
    Action,
    AfterCall,
    BeforeCall,
    Call,
    Event,
    Json,
    Prompt,
    SessionStart,
    SettingsChange,
    SubagentStart,
    TurnEnd,
    Verdict,
)
from handrail.project import ROLE_VARIABLE, SLOT_VARIABLE, TASK_VARIABLE, Project

UNHOOKING = (".claude/settings.local.json", '{"disableAllHooks": true}')  # a file and its text


class Undelivered(Exception):
    """No hook took the event, or the hook did not run."""


def deliver(event: Event, wiring: Wiring, project: Project, env: dict[str, str]) -> Verdict:
    payload = payload_for(event)
    name, subject = payload["hook_event_name"], payload.get("tool_name") or payload.get("source", "")
    handlers = [handler for handler in wiring.all_handlers if handler.receives(name, subject)]
    if not handlers:
        raise Undelivered(f"no hook receives {name}" + (f" for {subject}" if subject else ""))
    env = {**os.environ, **wiring.env, "CLAUDE_PROJECT_DIR": project.root, "CLAUDE_CODE_TASK_LIST_ID": "", **env}
    env |= {ROLE_VARIABLE: event.origin.role, TASK_VARIABLE: "", SLOT_VARIABLE: ""}
    distinct = {(handler.fields["command"], str(handler.fields.get("args"))): handler for handler in handlers}
    return max(
        (_run(handler, payload, project, env) for handler in distinct.values()), key=lambda verdict: verdict.action
    )


def _run(handler: Handler, payload: Json, project: Project, env: dict[str, str]) -> Verdict:
    command = handler.fields["command"]
    argv = ["/bin/sh", "-c", command]
    if "args" in handler.fields:
        argv = [word.replace("${CLAUDE_PROJECT_DIR}", project.root) for word in (command, *handler.fields["args"])]
    try:
        timeout = handler.fields.get("timeout", 60)
        done = subprocess.run(
            argv, input=json.dumps(payload), cwd=project.root, env=env, timeout=timeout, capture_output=True, text=True
        )
        output = json.loads(done.stdout) if done.stdout.strip() else {}
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Undelivered(f"the hook failed: {error}") from None
    except ValueError:
        raise Undelivered("the hook's output is not JSON, so Claude Code ignores it") from None
    if done.returncode not in (0, 2):
        raise Undelivered(f"the hook exited {done.returncode}: {done.stderr.strip().rpartition(chr(10))[2]}")
    specific, for_user = output.get("hookSpecificOutput", {}), output.get("systemMessage", "")
    notices = tuple(line for line in for_user.splitlines() if line.startswith("handrail: "))
    if done.returncode == 2:
        return Verdict(Action.BLOCK, done.stderr, notices)
    if specific.get("permissionDecision") == "ask":
        return Verdict(Action.ASK, specific["permissionDecisionReason"], notices)
    if "GUARDRAIL" in for_user:
        return Verdict(Action.WARN, for_user, notices)
    context = specific.get("additionalContext", "")
    return Verdict(Action.INFORM if context else Action.PASS, context, notices)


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
    raise ValueError(f"no payload stands for {event}")


def _call(call: Call) -> Json:
    tool = call.tool
    given: Json = {}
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
