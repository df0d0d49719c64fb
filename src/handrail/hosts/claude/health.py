"""What Claude Code will make of a project's settings, and the ways in which its hooks vanish."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from handrail.hosts.adapter import Wiring
from handrail.hosts.checks import Check, Status
from handrail.hosts.claude import sandbox, transcript_folder
from handrail.hosts.claude.install import read_receipt
from handrail.hosts.claude.settings import EVENTS, TASK_TOOLS, TOOL_GATES, fatal_flaws, settings_path
from handrail.hosts.hookfile import Scope, our_handlers, read_settings
from handrail.model.record import Json
from handrail.model.verdicts import UserError
from handrail.repo.project import Project

MANAGED = (
    Path("/etc/claude-code/managed-settings.json"),
    Path("/Library/Application Support/ClaudeCode/managed-settings.json"),
)
_OFF_SWITCHES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")  # what --bare and --safe-mode stand for


def read_wiring(project: Project) -> Wiring:
    wiring, switch = Wiring(), None
    for scope in reversed(Scope):
        path = settings_path(project, scope)
        if scope is Scope.project and path == settings_path(project, Scope.user):
            continue  # the project is the home folder
        settings = _load(path, wiring)
        if handlers := our_handlers(settings):
            wiring.handlers[scope] = handlers
        wiring.env |= {name: str(value) for name, value in settings.get("env", {}).items()}
        if "disableAllHooks" in settings:
            switch = f"`disableAllHooks` in {path}" if settings["disableAllHooks"] else None
    for path in MANAGED:
        managed = _load(path, wiring)
        switch = next(
            (f"`{key}` in {path}" for key in ("disableAllHooks", "allowManagedHooksOnly") if managed.get(key)), switch
        )
    if switch:
        wiring.handlers.clear()
        wiring.fail(f"{switch} switches the hooks off")
    elif not wiring.handlers and not wiring.checks:
        wiring.is_bare = True
        wiring.fail("no hooks are installed; run `handrail init`")
    return wiring


def is_whole(project: Project) -> bool:
    wiring = read_wiring(project)
    plain = [each for each in wiring.all_handlers if "args" in each.fields or each.fields["command"].endswith(" hook")]
    needed = [*((event, "") for event in EVENTS), *(("PreToolUse", tool) for tool in ("Bash", "Write", "Edit"))]
    switched_off = any(_is_on(wiring.env.get(name)) for name in _OFF_SWITCHES)
    return not switched_off and all(any(handler.receives(*each) for handler in plain) for each in needed)


def _load(path: Path, wiring: Wiring) -> Json:
    try:
        settings = read_settings(path)
    except UserError as error:
        wiring.fail(f"{error} Claude Code silently ignores every hook in that file")
        return {}
    if flaws := list(fatal_flaws(settings)):
        wiring.fail(f"{path}: {'; '.join(flaws)}. Claude Code silently ignores every hook in that file")
        return {}
    return settings


def diagnose(project: Project, wiring: Wiring, policy: Json, last_event: float | None) -> Iterator[Check]:
    yield from wiring.checks
    if not wiring.handlers:
        return
    for scope in wiring.handlers:
        yield Check(Status.ok, f"hooks are installed in {settings_path(project, scope)}")
    handlers, env = wiring.all_handlers, {**os.environ, **wiring.env}
    if missing := [event for event in EVENTS if not any(handler.receives(event, "") for handler in handlers)]:
        yield Check(Status.problem, f"no hook runs on {', '.join(missing)}; run `handrail init`")
    if len({handler.fields["command"] for handler in handlers}) > 1:
        yield Check(Status.warning, "different hook commands are installed, so each event is judged twice")
    if set(wiring.handlers) == {Scope.project}:
        message = "a session started in a subdirectory skips .claude/settings.json; `handrail init` covers that too"
        yield Check(Status.warning if Path.cwd() == Path(project.root) else Status.problem, message)
    fails_closed = any(
        handler.fields.get("onFailure") == "block" for handler in handlers if handler.event in TOOL_GATES
    )
    if fails_closed != (policy["on_error"] == "block"):
        yield Check(
            Status.problem,
            f'the hooks were installed before on_error became "{policy["on_error"]}"; run `handrail init`',
        )
    if policy["false_done"]["mode"] != "off" and not _is_on(env.get(TASK_TOOLS)):
        yield Check(Status.problem, f"{TASK_TOOLS} is not on, so current models keep no tasks for false_done to check")
    for name in _OFF_SWITCHES:
        if _is_on(env.get(name)):
            yield Check(Status.problem, f"{name} is set, which switches the hooks off")
    yield from _sandbox_checks(project, policy)
    if _last_session(project) > max(last_event or 0, _installed_at(project, wiring)) + 300:
        message = "a session ran here and sent no event: --bare, --safe-mode and --setting-sources user all skip hooks"
        yield Check(Status.warning, message)


def _sandbox_checks(project: Project, policy: Json) -> Iterator[Check]:
    for scope in (Scope.local, Scope.project):
        if (installed := read_receipt(project, scope).get("denied")) is None:
            continue
        settings, wanted = _load(settings_path(project, scope), Wiring()), sandbox.deny_rules(project, policy, scope)
        denied = settings.get("permissions", {}).get("deny", [])
        drift = [f"{rule} is missing" for rule in wanted if rule not in denied]
        drift += [f"{rule} is no longer protected" for rule in installed if rule in denied and rule not in wanted]
        switches = sandbox.SWITCHES.items()
        drift += [
            f"sandbox.{key} has changed" for key, value in switches if settings.get("sandbox", {}).get(key) != value
        ]
        if drift:
            again = f"handrail init --sandbox --scope {scope}"
            yield Check(Status.problem, f"the sandbox has drifted from the policy; run `{again}`: {', '.join(drift)}")
        elif sys.platform == "linux" and not all(map(shutil.which, ("bwrap", "socat"))):
            yield Check(
                Status.problem, "the sandbox needs bubblewrap and socat, and Claude Code will not start without them"
            )
        else:
            yield Check(Status.ok, "the sandbox covers the protected paths")


def _is_on(value: str | None) -> bool:
    return (value or "").lower() in ("1", "true", "yes", "on")


def _installed_at(project: Project, wiring: Wiring) -> float:
    return max(settings_path(project, scope).stat().st_mtime for scope in wiring.handlers)


def _last_session(project: Project) -> float:
    transcripts = Path(transcript_folder(project.root)).glob("*.jsonl")
    return max((transcript.stat().st_mtime for transcript in transcripts), default=0)
