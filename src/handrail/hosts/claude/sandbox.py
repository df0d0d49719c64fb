"""Protected paths as Claude Code's deny rules, which its sandbox also enforces on scripts.

Observed on Linux: the sandbox takes only literal paths and `folder/**`, and skips any other pattern in silence.
A rule that starts with one slash is relative to where the session was started, and with two it is absolute.
"""

import os
import re

from handrail.hosts.hookfile import Scope
from handrail.model.record import Json
from handrail.repo import patterns
from handrail.repo.project import Project
from handrail.watch.survey import Survey

# Without the last two, a sandbox that cannot start is skipped, and any call may opt out of it.
SWITCHES = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}

# Inside the sandbox these show as devices wherever they are missing, and `git add -A` fails on them.
_PLACEHOLDERS = (
    ".bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc"
    " .claude/agents .claude/commands .claude/skills .claude/hooks .claude/settings.json"
    " .claude/launch.json .claude/loop.md .claude/output-styles .claude/routines .claude/scheduled_tasks.json"
    " .claude/workflows"
)


def denied_paths(project: Project, policy: Json) -> list[str]:
    """Absolute paths; a whole folder ends in `/**`. Other patterns stand for the files that match them now."""
    protected = policy["protect"]["paths"] if policy["protect"]["mode"] != "off" else []
    whole = []
    for index, pattern in enumerate(protected):
        fixed = patterns.fixed_part(pattern, project.root)
        is_literal = not re.search(r"[*?\[\\]", pattern["glob"].removesuffix("/**"))
        is_folder = os.path.isdir(fixed) or pattern["glob"].endswith(("/", "/**"))
        exceptions = (later for later in protected[index:] if later["negated"] and later["anchored"])
        has_exception = any(patterns.fixed_part(later, project.root).startswith(fixed) for later in exceptions)
        if is_literal and not has_exception and patterns.match(protected, fixed + "/any" * is_folder, project):
            whole.append(fixed + "/**" * is_folder)
    files, _ = Survey(project, project.root, protected, [], []).expand()
    folders = tuple(path.removesuffix("**") for path in whole if path.endswith("/**"))
    return sorted({*whole, *(path for path in files if not path.startswith(folders))})


def deny_rules(project: Project, policy: Json, scope: Scope) -> list[str]:
    def spelled(path: str) -> str:
        if scope is not Scope.project:
            return f"/{path}"
        relative = project.relative(path)
        return f"~/{os.path.relpath(path, os.path.expanduser('~'))}" if relative is None else f"/{relative}"

    return [f"Edit({spelled(path)})" for path in denied_paths(project, policy)]


def placeholders(project: Project, policy: Json) -> list[str]:
    """Lines for git's exclude file. A file that exists gets no placeholder, and so is not hidden."""
    names = [
        *_PLACEHOLDERS.split(),
        *(project.relative(path.removesuffix("/**")) for path in denied_paths(project, policy)),
    ]
    return [
        f"/{name}" for name in dict.fromkeys(names) if name and not os.path.lexists(os.path.join(project.root, name))
    ]
