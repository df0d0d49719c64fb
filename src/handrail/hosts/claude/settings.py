"""Claude Code's settings files, and handrail's handlers within them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from handrail.hosts.claude import config_dir
from handrail.model import Json, UserError
from handrail.project import Project

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PreSkillShellCommand",
    "PostToolUse",
    "PostToolUseFailure",
    "ConfigChange",
    "SubagentStart",
    "SubagentStop",
    "Stop",
)
TOOL_GATES = ("PreToolUse", "PreSkillShellCommand")  # where `onFailure` makes a dead hook block
TASK_TOOLS = "CLAUDE_CODE_ENABLE_TODO_TOOLS"

# A wrong type at any of these keys was seen to drop all of a file's hooks without a word. There are more such keys.
_TYPES = {
    dict: "env hooks permissions statusLine enabledPlugins sandbox attribution",
    str: "model outputStyle apiKeyHelper language permissions.defaultMode",
    bool: "disableAllHooks includeCoAuthoredBy enableAllProjectMcpServers alwaysThinkingEnabled respectGitignore"
    " sandbox.enabled",
    int: "cleanupPeriodDays",
    list: "permissions.allow permissions.deny permissions.ask permissions.additionalDirectories",
}
_TYPE_NAMES = {dict: "an object", str: "a string", bool: "true or false", int: "a number", list: "a list"}
_PERMISSION_MODES = ("default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions", "delegate")
_HANDLER_NEEDS = {"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt", "mcp_tool": "tool"}


class Scope(StrEnum):
    """In order of precedence."""

    local = "local"
    project = "project"
    user = "user"

    def path(self, project: Project) -> Path:
        if self is Scope.user:
            return Path(config_dir(), "settings.json")
        return Path(project.root, ".claude", "settings.local.json" if self is Scope.local else "settings.json")


@dataclass(frozen=True)
class Handler:
    event: str
    matcher: str
    fields: Json

    def receives(self, event: str, subject: str) -> bool:
        """`subject` is the tool's name, or the session's source. Other events ignore matchers."""
        if event != self.event or "if" in self.fields or self.fields.get("async"):
            return False
        if not subject or self.matcher in ("", "*"):
            return True
        if re.fullmatch(r"[\w|, -]+", self.matcher):
            return subject in re.split(r"\s*[|,]\s*", self.matcher)
        try:
            return bool(re.search(self.matcher, subject))
        except re.error:
            return False


def read_settings(path: Path) -> Json:
    """Empty if there is no file. Raises UserError for one that cannot be parsed."""
    try:
        settings = json.loads(path.read_text(encoding="utf-8-sig").strip("\t ").rstrip() or "{}")
    except FileNotFoundError:
        return {}
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: this is not UTF-8 text; save the file as UTF-8.") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    if not isinstance(settings, dict):
        raise UserError(f"{path}: the settings must be a JSON object.")
    return settings


def is_ours(handler: object) -> bool:
    if not isinstance(handler, dict):
        return False
    args = handler.get("args")
    words = [handler.get("command"), *(args if isinstance(args, list) else [])]
    return bool(re.search(r"""(?:^|[\s/'"])handrail['"]? hook(?![\w-])""", " ".join(map(str, words))))


def groups(settings: Json) -> Iterator[tuple[str, Json]]:
    """Each well-formed matcher group, with its event."""
    hooks = settings.get("hooks")
    for event, listed in hooks.items() if isinstance(hooks, dict) else ():
        for group in listed if isinstance(listed, list) else ():
            if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                yield event, group


def our_handlers(settings: Json) -> list[Handler]:
    return [
        Handler(event, str(group.get("matcher") or ""), handler)
        for event, group in groups(settings)
        for handler in group["hooks"]
        if is_ours(handler)
    ]


def fatal_flaws(settings: Json) -> Iterator[str]:
    """What makes Claude Code ignore every hook in a file that is valid JSON."""
    for kind, keys in _TYPES.items():
        for key in keys.split():
            parent, _, name = key.rpartition(".")
            holder = settings.get(parent) if parent else settings
            if isinstance(holder, dict) and name in holder:
                if not isinstance(holder[name], kind):
                    yield f"`{key}` must be {_TYPE_NAMES[kind]}"
                elif name == "defaultMode" and holder[name] not in _PERMISSION_MODES:
                    yield f"`{key}` is not a permission mode"
    hooks = settings.get("hooks")
    for event in ("PreToolUse", "PermissionRequest") if isinstance(hooks, dict) else ():
        listed = settings["hooks"].get(event, [])
        if not isinstance(listed, list) or not all(map(_is_sound_group, listed)):
            yield f"a {event} hook is malformed"


def _is_sound_group(group: object) -> bool:
    if not (
        isinstance(group, dict) and isinstance(group.get("matcher", ""), str) and isinstance(group.get("hooks"), list)
    ):
        return False
    return all(
        isinstance(handler, dict)
        and isinstance(handler.get(_HANDLER_NEEDS.get(str(handler.get("type")))), str)
        and isinstance(handler.get("timeout", 1), int | float)
        for handler in group["hooks"]
    )
