"""Verdicts in Claude Code's hook contract."""

from __future__ import annotations

import json

from handrail.hosts.payload import for_user
from handrail.model.record import Json
from handrail.model.verdicts import Action, Reply, Verdict

# At Stop it would continue the turn.
_WITHOUT_CONTEXT = ("Stop", "SubagentStop", "ConfigChange", "PreSkillShellCommand")


def render(verdict: Verdict, event_name: str, result: object = None) -> Reply:
    """A pass prints nothing: answering "allow" would skip the user's own permission prompt."""
    if result is not None:
        return Reply(0, json.dumps(as_json(verdict, event_name, result)) + "\n")
    output = _output(verdict, event_name)
    stdout = json.dumps(output) + "\n" if output else ""
    return Reply(2, stdout, verdict.message + "\n") if verdict.action is Action.BLOCK else Reply(0, stdout)


def as_json(verdict: Verdict, event_name: str, result: object = None) -> Json:
    """With no use of the exit status. `result` takes the place of the call's."""
    output = _output(verdict, event_name)
    if result is not None:
        output.setdefault("hookSpecificOutput", {"hookEventName": event_name})["updatedToolOutput"] = result
    if verdict.action is not Action.BLOCK:
        return output
    if event_name != "PreToolUse":
        return output | {"decision": "block", "reason": verdict.message}
    denial = {"hookEventName": event_name, "permissionDecision": "deny", "permissionDecisionReason": verdict.message}
    return output | {"hookSpecificOutput": denial}


def _output(verdict: Verdict, event_name: str) -> Json:
    output = for_user(verdict)
    specific: Json = {}
    if verdict.action is Action.ASK:
        specific = {"permissionDecision": "ask", "permissionDecisionReason": verdict.message}
    elif verdict.action in (Action.INFORM, Action.WARN) and event_name not in _WITHOUT_CONTEXT:
        specific = {"additionalContext": verdict.message}
    if specific:
        output["hookSpecificOutput"] = {"hookEventName": event_name, **specific}
    return output
