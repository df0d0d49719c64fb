"""Claude Code's settings files, and what makes it ignore one."""

from collections.abc import Iterator

from handrail.model.record import Json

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
