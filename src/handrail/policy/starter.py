"""The policy that `init` writes."""

from collections.abc import Collection
from pathlib import Path

import tomlkit

from handrail.model.guard import load_guard
from handrail.model.settings import Policy, Setting
from handrail.policy.compiler import compile_policy
from handrail.policy.layers import sources_of
from handrail.policy.registry import built_in_guards
from handrail.repo.project import POLICY_FILE, Project

_HEAD = """\
# What coding agents may do here. After a change, run `handrail prove`.
# A guard's mode is "block", "ask", "warn" or "off". A key that you set replaces its default.

on_error = "allow"  # or "block": stop tool calls when handrail itself fails

[snapshots]  # copies of unsaved work, for `handrail undo`
mode = "on"
# keep = "7d"
"""


def starter(project: Project | None = None) -> str:
    """Each guard with its default mode, and an example of its main settings in a comment."""
    text = _HEAD
    for guard in (each for each in built_in_guards().values() if not each.named):
        text += f'\n[{guard.name}]  # {guard.purpose}\nmode = "{guard.settings.mode}"\n'
        for key, declared in vars(guard.settings).items():
            if isinstance(declared, Setting) and declared.example:
                text += f"{'' if declared.is_written else '# '}{key} = {declared.example}\n"
    return _leaving_room(text, {source.key for source in sources_of(project)}) if project else text


def _leaving_room(text: str, users_keys: set[str]) -> str:
    """A default that is written out would override what the user has set for all projects."""
    lines, table = [], ""
    for line in text.splitlines(keepends=True):
        table = f"{line[1:].partition(']')[0]}." if line.startswith("[") else table
        lines.append(f"# {line}" if table + line.partition(" = ")[0] in users_keys else line)
    return "".join(lines)


def receipt_path(project: Project) -> Path:
    """Holds the fingerprint of the policy that `init` wrote."""
    return Path(project.state_dir, "starter-policy")


def switchable(policy: Policy) -> dict[str, str]:
    """The guards that have a table of their own, each with its default mode."""
    guards = (load_guard(configured.source) for configured in policy.guards.values())
    return {guard.name: guard.settings.mode for guard in guards if not guard.named}


def with_only(text: str, guards: Collection[str], project: Project | None = None) -> str:
    """The same policy, comments and all, with these guards on and the others off."""
    document = tomlkit.parse(text.removeprefix("\ufeff"))
    policy = compile_policy(text, POLICY_FILE, project)[1]
    for name, default in switchable(policy).items():
        if policy.is_on(name) != (name in guards):
            document.setdefault(name, {})["mode"] = default if name in guards else "off"
    return tomlkit.dumps(document)
