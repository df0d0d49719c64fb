"""Add handrail's hooks to a settings file, and take out again just what was added."""

import copy
import json
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from handrail.changes import Change
from handrail.files import read_json, read_text
from handrail.hosts.claude import config_dir
from handrail.hosts.claude.settings import EVENTS, TASK_TOOLS, TOOL_GATES, Json, Scope, groups, is_ours, read_settings
from handrail.model import UserError
from handrail.project import Project

TIMEOUT_SECONDS = 30
_EXCLUDE = "/.claude/settings.local.json\n"


def hook_command(scope: Scope) -> str:
    """With handrail gone, these exit 1 or 127 and the call runs. A missing script would exit 2 and block it."""
    if scope is Scope.project:
        return 'PATH="$PATH:$HOME/.local/bin:$CLAUDE_PROJECT_DIR/.venv/bin" handrail hook'
    return f"{shlex.quote(sys.executable)} -I -m handrail hook"


def install(project: Project, scope: Scope, policy: Json) -> Iterator[Change]:
    path = scope.path(project)
    before = read_settings(path)
    _require_mergeable(before, path)
    settings = copy.deepcopy(before)
    receipt = read_json(str(_receipt_path(project, scope))) or {"existed": path.exists(), "empty": _empty_keys(before)}

    hooks = settings.setdefault("hooks", {})
    for event in EVENTS:
        handler: Json = {"type": "command", "command": hook_command(scope), "timeout": TIMEOUT_SECONDS}
        if policy["on_error"] == "block" and event in TOOL_GATES:
            handler["onFailure"] = "block"
        listed = hooks.setdefault(event, [])
        # No matcher: a list of tool names would silently miss the next tool that Claude Code adds.
        if [group for group in listed if _holds_ours(group)] != [{"hooks": [handler]}]:
            hooks[event] = [*_without_ours(listed), {"hooks": [handler]}]
    notes = [f"handrail's hooks run on {', '.join(EVENTS)}"]
    if policy["false_done"]["mode"] != "off" and TASK_TOOLS not in settings.get("env", {}):
        settings.setdefault("env", {})[TASK_TOOLS] = "1"
        receipt["task_tools"] = True
        notes.append(
            f"the task tools are switched on ({TASK_TOOLS}=1): current models get none, and false_done needs them"
        )

    if scope is Scope.local and project.git_dir and not _is_ignored(project, path):
        exclude = Path(project.git_dir, "info", "exclude")
        text = read_text(str(exclude)) or ""
        if _EXCLUDE not in text:
            receipt["excluded"] = True
            yield Change(
                exclude, text + "\n" * (text[-1:] not in ("", "\n")) + _EXCLUDE, ("the local settings stay out of git",)
            )
    yield Change(_receipt_path(project, scope), json.dumps(receipt), private=True)
    if settings != before:
        yield Change(path, _dump(settings, path), tuple(notes))


def uninstall(project: Project, scope: Scope) -> Iterator[Change]:
    path, receipt_path = scope.path(project), _receipt_path(project, scope)
    before, receipt = read_settings(path), read_json(str(receipt_path))
    settings = copy.deepcopy(before)
    emptied, notes = [], ["handrail's hooks are gone"]
    for event in dict.fromkeys(event for event, group in groups(before) if _holds_ours(group)):
        settings["hooks"][event] = _without_ours(settings["hooks"][event])
        emptied += [(settings["hooks"], event)]
    if emptied:
        emptied.append((settings, "hooks"))
    if isinstance(env := settings.get("env"), dict) and env.get(TASK_TOOLS) == "1":
        if receipt.get("task_tools"):
            del env[TASK_TOOLS]
            emptied.append((settings, "env"))
        elif not receipt:
            notes.append(f"{TASK_TOOLS} stays, since this checkout has no record of who set it")
    for holder, key in emptied:
        if not holder[key] and key not in receipt.get("empty", ()):
            del holder[key]

    remove = not settings and not receipt.get("existed", True)
    if settings != before:
        yield Change(path, None if remove else _dump(settings, path), tuple(notes))
    if receipt.get("excluded") and project.git_dir and (remove or receipt["existed"]):
        exclude = Path(project.git_dir, "info", "exclude")
        yield Change(exclude, (read_text(str(exclude)) or "").replace(_EXCLUDE, ""))
    if receipt:
        yield Change(receipt_path, None, private=True)


def _receipt_path(project: Project, scope: Scope) -> Path:
    """Where `init` notes what it added that cannot be recognised by its looks."""
    folder = Path(config_dir(), "handrail") if scope is Scope.user else Path(project.state_dir)
    return folder / f"installed-claude-{scope}.json"


def _require_mergeable(settings: Json, path: Path) -> None:
    for key in ("hooks", "env"):
        if not isinstance(settings.get(key, {}), dict):
            raise UserError(f"{path}: `{key}` must be an object.")
    for event in EVENTS:
        if not isinstance(settings.get("hooks", {}).get(event, []), list):
            raise UserError(f"{path}: `hooks.{event}` must be a list.")


def _empty_keys(settings: Json) -> list[str]:
    return [
        key for holder in (settings, settings.get("hooks", {})) for key, value in holder.items() if value in ({}, [])
    ]


def _holds_ours(group: object) -> bool:
    return isinstance(group, dict) and isinstance(group.get("hooks"), list) and any(map(is_ours, group["hooks"]))


def _without_ours(listed: list[Json]) -> list[Json]:
    kept = []
    for group in listed:
        if not _holds_ours(group):
            kept.append(group)
        elif others := [handler for handler in group["hooks"] if not is_ours(handler)]:
            kept.append({**group, "hooks": others})
    return kept


def _is_ignored(project: Project, path: Path) -> bool:
    return subprocess.run(["git", "check-ignore", "-q", path], cwd=project.root, capture_output=True).returncode == 0


def _dump(settings: Json, path: Path) -> str:
    """In the indentation and line endings that the file has."""
    old = read_text(str(path)) or ""
    second_line = [*old.splitlines(), "", ""][1]
    indent = second_line.removesuffix(second_line.lstrip()) or "  "
    text = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n") if "\r\n" in old else text
