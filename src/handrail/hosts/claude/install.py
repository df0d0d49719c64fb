"""Add handrail to a settings file, and take out again just what was added."""

import copy
import json
from collections.abc import Iterator
from pathlib import Path

from handrail.hosts.adapter import STOP_TIMEOUT_SECONDS, TIMEOUT_SECONDS, own_python
from handrail.hosts.claude import config_dir, sandbox
from handrail.hosts.claude.settings import EVENTS, TASK_TOOLS, TOOL_GATES, settings_path
from handrail.hosts.hookfile import Scope, add_handlers, dump, read_settings, remove_handlers
from handrail.model.record import Json
from handrail.model.verdicts import UserError
from handrail.repo.changes import Change
from handrail.repo.files import fingerprint, read_json, read_text
from handrail.repo.git import ask_git
from handrail.repo.project import Project

_LOCAL_SETTINGS = "/.claude/settings.local.json"


def hook_command(scope: Scope) -> str:
    """With handrail gone, these exit 1 or 127 and the call runs. A missing script would exit 2 and block it."""
    if scope is Scope.project:
        return 'PATH="$PATH:$HOME/.local/bin:$CLAUDE_PROJECT_DIR/.venv/bin" handrail hook'
    return f"{own_python()} hook"


def read_receipt(project: Project, scope: Scope) -> Json:
    """What `init` added that cannot be recognised by its looks.

    `replaced` has the former value of each "table.key" that it set, in a list that is empty if there was none.
    """
    return read_json(str(_receipt_path(project, scope)))


def install(project: Project, scope: Scope, policy: Json, *, sandboxed: bool = False) -> Iterator[Change]:
    path = settings_path(project, scope)
    before = read_settings(path)
    _require_mergeable(before, path)
    settings = copy.deepcopy(before)
    blank: Json = {"format": 1, "existed": path.exists(), "empty": _empty_keys(before), "replaced": {}, "excluded": []}
    receipt = blank | read_receipt(project, scope)

    add_handlers(settings, {event: _handler(event, scope, policy) for event in EVENTS}, path)
    notes = ["handrail's hooks run on every tool call, prompt and end of a turn"]
    if policy["false_done"]["mode"] != "off" and TASK_TOOLS not in settings.get("env", {}):
        _set(settings, "env", TASK_TOOLS, "1", receipt)
        notes.append(f"the task tools are switched on ({TASK_TOOLS}=1), since false_done needs them")
    hidden = [_LOCAL_SETTINGS] * (scope is Scope.local and ask_git(project.root, "check-ignore", str(path)) is None)
    if skill := _skill_change(project, scope, receipt):
        hidden += [f"/{project.relative(str(skill.path.parent))}/"] * (scope is Scope.local and not skill.path.exists())
        yield skill
    if sandboxed or "denied" in receipt:
        notes.append(f"the sandbox is on, with {_add_sandbox(settings, receipt, project, scope, policy)} deny rules")
        hidden += [line for line in sandbox.placeholders(project, policy) if project.root + line != str(path)]

    if project.git_dir:
        exclude, lines = project.excludes()
        if added := [line for line in hidden if line not in lines]:
            receipt["excluded"] += added
            more = f" and {len(added) - 2} of the sandbox's placeholders" * (len(added) > 2)
            yield Change(Path(exclude), "\n".join((*lines, *added, "")), (f"git ignores {', '.join(added[:2])}{more}",))
    yield Change(_receipt_path(project, scope), json.dumps(receipt), private=True)
    if settings != before:
        yield Change(path, dump(settings, path), tuple(notes))


def uninstall(project: Project, scope: Scope) -> Iterator[Change]:
    path, receipt = settings_path(project, scope), read_receipt(project, scope)
    before = read_settings(path)
    settings = copy.deepcopy(before)
    notes = ["handrail's hooks are gone; a running session keeps them until it ends"]
    touched = [("hooks", event) for event in remove_handlers(settings)]
    if isinstance(denied := _table(settings, "permissions").get("deny"), list) and "denied" in receipt:
        denied[:] = [rule for rule in denied if rule not in receipt["denied"]]
        touched.append(("permissions", "deny"))
    for name, former in receipt.get("replaced", {}).items():
        table, _, key = name.partition(".")
        if _table(settings, table).get(key) == sandbox.SWITCHES.get(key, "1"):  # else the user has changed it since
            settings[table][key] = former[0] if former else []
            touched.append((table, key))
    for table, key in touched:
        for holder, name in ((_table(settings, table), key), (settings, table)):
            if holder.get(name) in ([], {}) and name not in receipt.get("empty", ()):
                del holder[name]
    if not receipt and TASK_TOOLS in _table(settings, "env"):
        notes.append(f"{TASK_TOOLS} stays, since this checkout has no record of who set it")

    skill = _skill_path(project, scope)
    if receipt.get("skill") == fingerprint(read_text(str(skill)) or ""):
        yield Change(skill, None, folders=2)
    remove = not settings and not receipt.get("existed", True)
    if settings != before:
        yield Change(path, None if remove else dump(settings, path), tuple(notes))
    # Settings that someone has added to since should not start showing up in git.
    ours = [line for line in receipt.get("excluded", ()) if line != _LOCAL_SETTINGS or remove or receipt["existed"]]
    if ours and project.git_dir:
        exclude, lines = project.excludes()
        yield Change(Path(exclude), "".join(f"{line}\n" for line in lines if line not in ours))
    if receipt:
        yield Change(_receipt_path(project, scope), None, private=True)


def _skill_change(project: Project, scope: Scope, receipt: Json) -> Change | None:
    """A skill that somebody has edited stays as it is."""
    path, text = _skill_path(project, scope), Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8")
    present = read_text(str(path))
    if present == text or (present != "" and fingerprint(present or "") != receipt.get("skill")):
        return None
    receipt["skill"] = fingerprint(text)
    return Change(path, text, ("it teaches the agent handrail's commands",))


def _skill_path(project: Project, scope: Scope) -> Path:
    return settings_path(project, scope).parent / "skills/handrail/SKILL.md"


def _handler(event: str, scope: Scope, policy: Json) -> Json:
    timeout = STOP_TIMEOUT_SECONDS if event == "Stop" else TIMEOUT_SECONDS
    handler = {"type": "command", "command": hook_command(scope), "timeout": timeout}
    return handler | {"onFailure": "block"} if policy["on_error"] == "block" and event in TOOL_GATES else handler


def _add_sandbox(settings: Json, receipt: Json, project: Project, scope: Scope, policy: Json) -> int:
    if scope is Scope.user:
        raise UserError("--sandbox names one project's paths, so it needs --scope local or project.")
    for key, value in sandbox.SWITCHES.items():
        _set(settings, "sandbox", key, value, receipt)
    rules = sandbox.deny_rules(project, policy, scope)
    permissions = settings.setdefault("permissions", {})
    theirs = [rule for rule in permissions.get("deny", []) if rule not in receipt.get("denied", ())]
    receipt["denied"] = [rule for rule in rules if rule not in theirs]
    permissions["deny"] = theirs + receipt["denied"]
    return len(rules)


def _set(settings: Json, table: str, key: str, value: object, receipt: Json) -> None:
    holder = settings.setdefault(table, {})
    if holder.get(key) != value:
        receipt["replaced"].setdefault(f"{table}.{key}", [holder[key]] if key in holder else [])
        holder[key] = value


def _table(settings: Json, name: str) -> Json:
    return settings[name] if isinstance(settings.get(name), dict) else {}


def _receipt_path(project: Project, scope: Scope) -> Path:
    folder = Path(config_dir(), "handrail") if scope is Scope.user else Path(project.state_dir)
    return folder / f"installed-claude-{scope}.json"


def _require_mergeable(settings: Json, path: Path) -> None:
    for key in ("hooks", "env", "permissions", "sandbox"):
        if not isinstance(settings.get(key, {}), dict):
            raise UserError(f"{path}: `{key}` must be an object.")
    if not isinstance(settings.get("permissions", {}).get("deny", []), list):
        raise UserError(f"{path}: `permissions.deny` must be a list.")


def _empty_keys(settings: Json) -> list[str]:
    holders = (settings, _table(settings, "hooks"), _table(settings, "permissions"))
    return [key for holder in holders for key, value in holder.items() if value in ({}, [])]
