"""Hook git without setting core.hooksPath and without getting in a hook manager's way."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from handrail.hosts.git.scripts import (
    EVENT,
    FORMER,
    IS_DUE,
    SCRIPT,
    SIGNATURE,
    STUB,
    has_former_script,
    has_whole_script,
    is_whole_stub,
    lone_hook_folder,
    script_path,
)
from handrail.hosts.wiring import Check, Status
from handrail.model.context import Context
from handrail.model.events import Commit
from handrail.model.settings import Policy
from handrail.repo.changes import Change
from handrail.repo.files import read_text
from handrail.repo.project import GIT_HOOK_SECTION, Project


def is_wanted(policy: Policy) -> bool:
    guards = (
        name
        for name, guard in policy.guards.items()
        if Commit.__name__ in guard.events and guard.needs not in ("roles", "comparison")
    )
    is_guarded = any(policy.is_on(name) for name in guards if not name.startswith("gate."))
    return is_guarded or bool(policy.role or policy.gates_at("commit"))


def install(context: Context) -> Iterator[Change]:
    project = context.project
    if not project.git_dir:
        return
    markers, note = "".join(f"${name}" for name in context.agent_markers()), "git checks an agent's commits; yours pass"
    script, stub_text = SCRIPT.replace("PYTHON", shlex.quote(sys.executable)), STUB.replace("MARKERS", markers)
    if read_text(script_path(project)) != script:
        yield Change(Path(script_path(project)), script, private=True)
    if _reads_config_hooks(context):
        yield from _remove_stubs(context)
        command = f'handrail() {{ if {IS_DUE.replace("MARKERS", markers)}; then sh "$script"; fi; }}; handrail'
        section = f"{GIT_HOOK_SECTION}\n\tevent = {EVENT}\n\tcommand = {json.dumps(command)}\n"
        config, text = _config(project)
        if section not in text:
            yield Change(config, _without_ours(text).rstrip("\n") + f"\n{section}", (note,))
        return
    lone = Path(lone_hook_folder(project), EVENT)
    stubs = [stub for stub in _stubs(context) if not _obstacle(stub, context)]
    for stub in (lone, *stubs):
        if stub != lone and os.path.lexists(stub) and not _is_ours(stub, project):
            yield Change(stub.with_name(FORMER), "", (f"your {EVENT} hook, which still runs",), moved_from=stub)
        if read_text(str(stub)) != stub_text or not is_whole_stub(str(stub)):
            yield Change(stub, stub_text, (note,), private=stub == lone, executable=True)
    exclude, lines = project.excludes()
    if missing := [line for line in _exclude_lines(project, stubs) if line not in lines]:
        yield Change(Path(exclude), "\n".join((*lines, *missing, "")), private=True)


def keep_hooked(context: Context) -> str | None:
    """Install what is missing, and say what could not be."""
    script = script_path(context.project)
    was_damaged = os.path.exists(script) and not has_whole_script(context.project)
    for change in list(install(context)):
        change.apply()
    if was_damaged:
        context.env.warn(f"{script} was damaged or out of date, and has been written again.")
    return next((check.message for check in diagnose(context) if check.status is Status.problem), None)


def uninstall(context: Context) -> Iterator[Change]:
    project = context.project
    if not project.git_dir:
        return
    config, text = _config(project)
    if _without_ours(text) != text:
        yield Change(config, _without_ours(text), ("git no longer runs handrail",))
    yield from _remove_stubs(context)
    for path in (Path(lone_hook_folder(project), EVENT), Path(script_path(project))):
        if path.exists():
            yield Change(path, None, private=True)


def diagnose(context: Context) -> Iterator[Check]:
    project, mend = context.project, "until an agent's next command or `handrail init`"
    if not os.path.exists(script_path(project)):
        yield Check(Status.problem, "git does not check an agent's commits; run `handrail init`")
        return
    if is_former := has_former_script(project):
        yield Check(Status.warning, f"git's hook is from an earlier release, and misses a detached HEAD {mend}")
    gaps = (
        [] if is_former or has_whole_script(project) else [f"{script_path(project)} is damaged or out of date {mend}"]
    )
    if age := too_old(context):
        gaps.append(age)
    elif not _reads_config_hooks(context):
        stubs = (stub for stub in _stubs(context) if not is_whole_stub(str(stub)))
        gaps += [_obstacle(stub, context) or f"{stub} is missing or damaged {mend}" for stub in stubs]
    elif "handrail" not in context.git(project.root).line("hook", "list", EVENT).splitlines():
        gaps.append("`hook.handrail` is missing from git's configuration or disabled")
    yield from (Check(Status.problem, f"git does not check an agent's commits: {gap}") for gap in gaps)
    if not gaps:
        yield Check(Status.ok, "git checks an agent's commits")


def too_old(context: Context) -> str | None:
    version = re.search(r"(\d+)\.(\d+)", context.git().line("version"))
    if version and (int(version[1]), int(version[2])) < (2, 28):
        return f"git {version[0]} has no {EVENT} hook, which came with 2.28"
    return None


def stale_locks(project: Project, older_than: float) -> Iterator[Check]:
    """Git holds these while the hook runs, and a kill leaves them behind."""
    globs = ("*.lock", "worktrees/*/*.lock", "refs/**/*.lock", "reftable/*.lock")
    for lock in (path for glob in globs if project.git_dir for path in Path(project.git_dir).glob(glob)):
        if lock.lstat().st_mtime < older_than:
            yield Check(Status.problem, f"{lock} is a stale lock; remove it if no git command is running")


def _reads_config_hooks(context: Context) -> bool:
    git = context.git(context.project.root).with_config("hook.probe.event=post-commit", "hook.probe.command=true")
    return "probe" in git.line("hook", "list", "post-commit")


def _is_ours(stub: Path, project: Project) -> bool:
    """Where git has been hooked before, so is a stump too short to have the signature."""
    text = read_text(str(stub))
    if text is None or not stub.exists():
        return False
    return SIGNATURE in text or (STUB.startswith(text) and os.path.exists(script_path(project)))


def _config(project: Project) -> tuple[Path, str]:
    path = Path(project.git_dir or "", "config")
    return path, path.read_text(encoding="utf-8", errors="surrogateescape")


def _without_ours(config: str) -> str:
    return re.sub(rf"(?m)^{re.escape(GIT_HOOK_SECTION)}\n(?:[ \t].*\n?)*", "", config)


def _stubs(context: Context) -> list[Path]:
    """One where each worktree looks for hooks, and one in git's own folder, for when core.hooksPath is unset again."""
    folders = [Path(context.project.git_dir or "", "hooks")]
    for top in context.project.worktrees():
        if answer := context.git(top).line("rev-parse", "--git-path", "hooks"):
            folders.append(Path(top, answer))
    return list(dict.fromkeys(folder.resolve() / EVENT for folder in folders))


def _obstacle(stub: Path, context: Context) -> str | None:
    nearest = next(path for path in stub.parents if path.exists())
    if not os.access(nearest, os.W_OK) or not nearest.is_dir():
        return f"no hook can be written to {stub.parent}"
    if not os.path.lexists(stub) or _is_ours(stub, context.project):
        return None
    if context.git(stub.parent).ask("ls-files", EVENT):
        return f"{stub} is a tracked hook of your own; git 2.54 or later can run both"
    former = stub.with_name(FORMER)
    if os.path.lexists(former) and read_text(str(former)) != read_text(str(stub)):
        return f"{stub} has replaced handrail's, which ran {former.name}; merge the two"
    return None


def _remove_stubs(context: Context) -> Iterator[Change]:
    project = context.project
    stubs = [stub for stub in _stubs(context) if _is_ours(stub, project)]
    for stub in stubs:
        former = stub.with_name(FORMER)
        if os.path.lexists(former):
            yield Change(stub, "", ("your own hook is back in its place",), moved_from=former)
        else:
            yield Change(stub, None)
    exclude, lines = project.excludes()
    ours = _exclude_lines(project, stubs)
    if set(ours) & set(lines):
        yield Change(Path(exclude), "".join(f"{line}\n" for line in lines if line not in ours), private=True)


def _exclude_lines(project: Project, stubs: list[Path]) -> list[str]:
    outside_git = (stub for stub in stubs if not stub.is_relative_to(project.git_dir or ""))
    names = filter(None, (project.relative(str(stub)) for stub in outside_git))
    return list(dict.fromkeys(f"/{name}*" for name in names))
