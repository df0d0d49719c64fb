"""Protected paths as Claude Code's deny rules, which its sandbox also enforces on scripts.

Observed on Linux: the sandbox takes only literal paths and `folder/**`, and skips any other pattern in silence.
A rule that starts with one slash is relative to where the session was started, and with two it is absolute.
"""

import os
import re
import shutil
import sys
from collections.abc import Sequence

from handrail.hosts.hookfile import Scope
from handrail.hosts.wiring import Check, Status
from handrail.model.context import Context
from handrail.model.record import Json
from handrail.repo import patterns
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


def denied_paths(context: Context) -> list[str]:
    """Absolute paths; a whole folder ends in `/**`. Other patterns stand for the files that match them now."""
    project, protected = context.project, context.policy.protected
    whole = []
    for index, pattern in enumerate(protected):
        fixed = patterns.fixed_part(pattern, project.root, project.home)
        is_literal = not re.search(r"[*?\[\\]", pattern.glob.removesuffix("/**"))
        is_folder = os.path.isdir(fixed) or pattern.glob.endswith(("/", "/**"))
        exceptions = (later for later in protected[index:] if later.negated and later.anchored)
        spared = (patterns.fixed_part(later, project.root, project.home) for later in exceptions)
        is_matched = patterns.match(protected, f"{fixed}/any" if is_folder else fixed, project)
        if is_literal and is_matched and not any(path.startswith(fixed) for path in spared):
            whole.append(f"{fixed}/**" if is_folder else fixed)
    files = Survey(context.at(project.root), protected).expand().trail.files
    folders = tuple(path.removesuffix("**") for path in whole if path.endswith("/**"))
    return sorted({*whole, *(path for path in files if not path.startswith(folders))})


def deny_rules(context: Context, scope: Scope) -> list[str]:
    def spelled(path: str) -> str:
        if scope is not Scope.project:
            return f"/{path}"
        relative = context.project.relative(path)
        return f"~/{os.path.relpath(path, context.env.home)}" if relative is None else f"/{relative}"

    return [f"Edit({spelled(path)})" for path in denied_paths(context)]


def placeholders(context: Context) -> list[str]:
    """Lines for git's exclude file. A file that exists gets no placeholder, and so is not hidden."""
    project = context.project
    names = [*_PLACEHOLDERS.split(), *(project.relative(path.removesuffix("/**")) for path in denied_paths(context))]
    return [
        f"/{name}" for name in dict.fromkeys(names) if name and not os.path.lexists(os.path.join(project.root, name))
    ]


def check(context: Context, scope: Scope, settings: Json, installed: Sequence[str]) -> Check:
    wanted, denied = deny_rules(context, scope), settings.get("permissions", {}).get("deny", [])
    drift = [f"{rule} is missing" for rule in wanted if rule not in denied]
    drift += [f"{rule} is no longer protected" for rule in installed if rule in denied and rule not in wanted]
    switches = settings.get("sandbox", {})
    drift += [f"sandbox.{key} has changed" for key, value in SWITCHES.items() if switches.get(key) != value]
    if drift:
        again = f"handrail init --sandbox --scope {scope}"
        return Check(Status.problem, f"the sandbox has drifted from the policy; run `{again}`: {', '.join(drift)}")
    has_programs = all(shutil.which(name, path=context.env.get("PATH")) for name in ("bwrap", "socat"))
    if sys.platform == "linux" and not has_programs:
        return Check(
            Status.problem, "the sandbox needs bubblewrap and socat, and Claude Code will not start without them"
        )
    return Check(Status.ok, "the sandbox covers the protected paths")
