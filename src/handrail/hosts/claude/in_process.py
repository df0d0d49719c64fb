"""Answer the Agent SDK's callbacks. They carry Claude Code's payloads, but none comes at the start of a session."""

from collections.abc import Callable

from handrail.hosts.claude.replies import as_json
from handrail.hosts.results import masked_in
from handrail.model.record import Json
from handrail.model.verdicts import Action, Verdict

# What is enforced only in part, by guard.
GAPS = {
    **dict.fromkeys(("protect", "secrets", "context_cap", "rule"), "a skill's inline shell sends no callback"),
    "briefing": "it comes with the next prompt or call",
}
EVENTS = (
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PreCompact",
    "SubagentStart",
    "SubagentStop",
    "Stop",
)
_TAKING_CONTEXT = EVENTS[:4]
_SESSIONS_KEPT = 10_000


class Sessions:
    def __init__(self, decide: Callable[[Json], Verdict]) -> None:
        self._decide = decide
        self._starts: dict[str, str | None] = {}  # the kind of start that each session has yet to be briefed for

    def answer(self, payload: Json) -> Json:
        name, session = str(payload.get("hook_event_name")), str(payload.get("session_id"))
        if name == "PreCompact":
            self._starts[session] = "compact"
            return {}
        briefing = Verdict()
        start = self._starts.get(session, "startup")
        if start and name in _TAKING_CONTEXT and not payload.get("agent_id"):
            if len(self._starts) > _SESSIONS_KEPT:
                self._starts.clear()
            self._starts[session] = None
            briefing = self._decide(payload | {"hook_event_name": "SessionStart", "source": start})
        verdict = self._decide(payload)
        message = "\n".join(filter(None, (verdict.message, briefing.message)))
        notices = (*briefing.notices, *verdict.notices)
        result = masked_in(payload.get("tool_response"), verdict.masks) if verdict.masks else None
        return as_json(Verdict(Action(max(verdict.action, briefing.action)), message, notices), name, result)
