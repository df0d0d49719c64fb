"""Hook git without setting core.hooksPath and without getting in a hook manager's way."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from handrail.hosts.checks import Check, Status
from handrail.hosts.git import EVENT, REFUSED, SIGNATURE, is_stub, lone_hook_folder, script_path
from handrail.model.record import Json
from handrail.repo.changes import Change
from handrail.repo.files import read_text
from handrail.repo.git import ask_git
from handrail.repo.project import AGENT_MARKERS, GIT_HOOK_SECTION, Project

_FORMER = f"{EVENT}.before-handrail"
_IS_AGENT = f'[ "$1" = prepared ] && [ -n "{"".join(f"${name}" for name in AGENT_MARKERS)}" ]'
_FIND_SCRIPT = 'script=$(git rev-parse --git-common-dir)/handrail/git-hook && [ -f "$script" ]'

# Neither names a path, so they do nothing in another repository, and survive a move of this one.
_CONFIG = f"""{GIT_HOOK_SECTION}
\tevent = {EVENT}
\tcommand = {json.dumps(f'handrail() {{ if {_IS_AGENT} && {_FIND_SCRIPT}; then sh "$script"; fi; }}; handrail')}
"""
_STUB = f"""#!/bin/sh
{SIGNATURE} It checks an agent's commits, and `handrail uninstall` removes it.
former=${{0%/*}}/{_FORMER}
if {_IS_AGENT} && {_FIND_SCRIPT}; then
    updates=$(cat)
    printf '%s\\n' "$updates" | sh "$script" || exit
    [ ! -x "$former" ] || printf '%s\\n' "$updates" | "$former" "$@"
elif [ -x "$former" ]; then
    exec "$former" "$@"
fi
"""
_SCRIPT = f"""{SIGNATURE} Python starts only if a branch moves.
moves=
while read -r old new ref; do
    case $ref in refs/heads/*) ;; *) continue ;; esac
    case $new in *[!0]*) [ "$new" != "$old" ] || continue ;; esac
    tip=$(git rev-parse -q --verify "$ref")
    case $new in
        "$tip" | ref:*) ;;
        *[!0]*) moves="$moves $new $ref" ;;
        *) echo "$tip $ref" >> "$0.deleted" ;;  # its reflog goes with it, and it may be restored
    esac
done
[ -n "$moves" ] && [ -x PYTHON ] || exit 0
printf '%s\\n' "$moves" | PYTHON -I -m handrail hook --host git
[ $? != {REFUSED} ]
"""


def is_wanted(policy: Json) -> bool:
    guarded = any(policy[name]["mode"] != "off" for name in ("secrets", "protect", "context_cap"))
    return guarded or bool(policy["role"]) or any("commit" in gate["when"] for gate in policy["gate"].values())


def install(project: Project) -> Iterator[Change]:
    if not project.git_dir:
        return
    script, note = _SCRIPT.replace("PYTHON", shlex.quote(sys.executable)), "git checks an agent's commits; yours pass"
    if read_text(script_path(project)) != script:
        yield Change(Path(script_path(project)), script, private=True)
    if _reads_config_hooks(project):
        yield from _remove_stubs(project)
        config, text = _config(project)
        if _CONFIG not in text:
            yield Change(config, _without_ours(text).rstrip("\n") + f"\n{_CONFIG}", (note,))
        return
    if read_text(str(lone := Path(lone_hook_folder(project), EVENT))) != _STUB:
        yield Change(lone, _STUB, private=True, executable=True)
    stubs = [stub for stub in _stubs(project) if not _obstacle(stub)]
    for stub in stubs:
        text = read_text(str(stub)) or ""
        if os.path.lexists(stub) and SIGNATURE not in text:
            yield Change(stub.with_name(_FORMER), "", (f"your {EVENT} hook, which still runs",), moved_from=stub)
        if text != _STUB or not is_stub(str(stub)):
            yield Change(stub, _STUB, (note,), executable=True)
    exclude, lines = project.excludes()
    if missing := [line for line in _exclude_lines(project, stubs) if line not in lines]:
        yield Change(Path(exclude), "\n".join((*lines, *missing, "")), private=True)


def keep_hooked(project: Project) -> str | None:
    """Install what is missing, and say what could not be."""
    for change in list(install(project)):
        change.apply()
    return next((check.message for check in diagnose(project) if check.status is Status.problem), None)


def uninstall(project: Project) -> Iterator[Change]:
    if not project.git_dir:
        return
    config, text = _config(project)
    if _without_ours(text) != text:
        yield Change(config, _without_ours(text), ("git no longer runs handrail",))
    yield from _remove_stubs(project)
    for path in (Path(lone_hook_folder(project), EVENT), Path(script_path(project))):
        if path.exists():
            yield Change(path, None, private=True)


def diagnose(project: Project) -> Iterator[Check]:
    if not os.path.exists(script_path(project)):
        yield Check(Status.problem, "git does not check an agent's commits; run `handrail init`")
        return
    if _reads_config_hooks(project):
        listed = (ask_git(project.root, "hook", "list", EVENT) or "").splitlines()
        gaps = ["`hook.handrail` is missing from git's configuration or disabled"] * ("handrail" not in listed)
    else:
        stubs = (stub for stub in _stubs(project) if not is_stub(str(stub)))
        gaps = [_obstacle(stub) or f"{stub} is missing until the next session or `handrail init`" for stub in stubs]
    yield from (Check(Status.problem, f"git does not check an agent's commits: {gap}") for gap in gaps)
    if not gaps:
        yield Check(Status.ok, "git checks an agent's commits")


def stale_locks(project: Project, older_than: float) -> Iterator[Check]:
    """Git holds these while the hook runs, and a kill leaves them behind."""
    globs = ("*.lock", "worktrees/*/*.lock", "refs/**/*.lock", "reftable/*.lock")
    for lock in (path for glob in globs if project.git_dir for path in Path(project.git_dir).glob(glob)):
        if lock.lstat().st_mtime < older_than:
            yield Check(Status.problem, f"{lock} is a stale lock; remove it if no git command is running")


def _reads_config_hooks(project: Project) -> bool:
    probe = ("-c", "hook.probe.event=post-commit", "-c", "hook.probe.command=true", "hook", "list", "post-commit")
    return "probe" in (ask_git(project.root, *probe) or "")


def _config(project: Project) -> tuple[Path, str]:
    path = Path(project.git_dir or "", "config")
    return path, path.read_text(encoding="utf-8", errors="surrogateescape")


def _without_ours(config: str) -> str:
    return re.sub(rf"(?m)^{re.escape(GIT_HOOK_SECTION)}\n(?:[ \t].*\n?)*", "", config)


def _stubs(project: Project) -> list[Path]:
    """One where each worktree looks for hooks, and one in git's own folder, for when core.hooksPath is unset again."""
    folders = [Path(project.git_dir or "", "hooks")]
    for top in project.worktrees():
        if answer := ask_git(top, "rev-parse", "--git-path", "hooks"):
            folders.append(Path(top, answer.removesuffix("\n")))
    return list(dict.fromkeys(folder.resolve() / EVENT for folder in folders))


def _obstacle(stub: Path) -> str | None:
    if not os.access(nearest := next(path for path in stub.parents if path.exists()), os.W_OK) or not nearest.is_dir():
        return f"no hook can be written to {stub.parent}"
    if not os.path.lexists(stub) or SIGNATURE in (read_text(str(stub)) or ""):
        return None
    if ask_git(str(stub.parent), "ls-files", EVENT):
        return f"{stub} is a tracked hook of your own; git 2.54 or later can run both"
    former = stub.with_name(_FORMER)
    if os.path.lexists(former) and read_text(str(former)) != read_text(str(stub)):
        return f"{stub} has replaced handrail's, which ran {former.name}; merge the two"
    return None


def _remove_stubs(project: Project) -> Iterator[Change]:
    stubs = [stub for stub in _stubs(project) if SIGNATURE in (read_text(str(stub)) or "")]
    for stub in stubs:
        if os.path.lexists(former := stub.with_name(_FORMER)):
            yield Change(stub, "", ("your own hook is back in its place",), moved_from=former)
        else:
            yield Change(stub, None)
    exclude, lines = project.excludes()
    if set(ours := _exclude_lines(project, stubs)) & set(lines):
        yield Change(Path(exclude), "".join(f"{line}\n" for line in lines if line not in ours), private=True)


def _exclude_lines(project: Project, stubs: list[Path]) -> list[str]:
    outside_git = (stub for stub in stubs if not stub.is_relative_to(project.git_dir or ""))
    return list(dict.fromkeys(f"/{name}*" for stub in outside_git if (name := project.relative(str(stub)))))
