"""The guards as in-process hooks of the Python Agent SDK."""

import asyncio
import os
from typing import TYPE_CHECKING, Any

from handrail.api import Judge, StrPath
from handrail.hosts.adapter import STOP_TIMEOUT_SECONDS, TIMEOUT_SECONDS
from handrail.hosts.claude.in_process import EVENTS, Sessions

if TYPE_CHECKING:
    from claude_agent_sdk import HookMatcher
    from claude_agent_sdk.types import HookEvent


def sdk_hooks(project: StrPath = ".", *, role: str | None = None) -> "dict[HookEvent, list[HookMatcher]]":
    """For `ClaudeAgentOptions(hooks=...)`. Raises as `Judge` does. `role` stands in for HANDRAIL_ROLE."""
    from claude_agent_sdk import HookMatcher

    Judge(project)  # a faulty policy is better heard of now than in the night
    sessions = Sessions(os.path.realpath(project), role)

    async def handrail(payload: Any, *_: object) -> Any:
        return await asyncio.to_thread(sessions.answer, dict(payload))

    timeouts: dict[Any, int] = dict.fromkeys(EVENTS, TIMEOUT_SECONDS) | {"Stop": STOP_TIMEOUT_SECONDS}
    return {event: [HookMatcher(hooks=[handrail], timeout=seconds)] for event, seconds in timeouts.items()}
