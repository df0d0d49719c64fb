"""`handrail hook`: one event in, one reply out. This is the lean path; mind what it imports."""

from __future__ import annotations

import os
import sys

from handrail import engine, wording
from handrail.hosts.claude.events import BadPayload, ClaudeDelivery
from handrail.hosts.claude.replies import render
from handrail.hosts.git import may_have_vanished, script_path
from handrail.live import LiveWorld
from handrail.model import Action, BeforeCall, Event, Finding, Reply, SessionStart, UserError, Verdict
from handrail.policy import policy_in_force
from handrail.project import SCRATCH_VARIABLE, STATE_DIR_VARIABLE, Project, find_project
from handrail.wording import describe, printable


def hook(host: str = "claude") -> None:
    """Judge the hook event on standard input. The agent runs this; you need not."""
    if host not in _HOSTS:
        raise UserError(f"--host takes {' or '.join(_HOSTS)}, not {host!r}.")
    reply = _HOSTS[host](sys.stdin.buffer.read() if sys.stdin else b"")
    for stream, text in ((sys.stdout, reply.stdout), (sys.stderr, reply.stderr)):
        stream.buffer.write(text.encode())
        stream.flush()
    os._exit(reply.status)  # all is saved, and tearing down the interpreter takes a tenth of the hook's time


def _answer_claude(payload: bytes) -> Reply:
    delivery = ClaudeDelivery(payload)
    try:
        verdict = decide(delivery)
    except Exception as error:  # not even the policy or the store could be reached
        verdict = Verdict(notices=(f"handrail: internal error: {printable(describe(error))}",))
    return render(verdict, delivery.name)


def _answer_git(moves: bytes) -> Reply:
    from handrail.hosts.git.hook import answer

    try:
        return answer(os.fsdecode(moves))
    except Exception as error:
        return Reply(0, "", f"handrail: internal error: {printable(describe(error))}\n")


_HOSTS = {"claude": _answer_claude, "git": _answer_git}


def _keep_git_hooked(event: Event, world: LiveWorld) -> str | None:
    """A teammate's clone, a new worktree or a hook manager may have left git without the hook."""
    project = world.project
    if isinstance(event, SessionStart):
        is_due = os.path.exists(script_path(project)) or (os.path.exists(project.policy_file) and world.is_hooked())
    else:
        is_due = isinstance(event, BeforeCall) and event.call.opaque and may_have_vanished(project)
    if not (is_due and project.git_dir):
        return None
    from handrail.hosts.git.install import is_wanted, keep_hooked

    try:
        return keep_hooked(project) if is_wanted(world.policy) else None
    except OSError as error:
        return f"git could not be hooked: {error}"


def decide(delivery: ClaudeDelivery) -> Verdict:
    rehearsal, scratch = os.environ.get(STATE_DIR_VARIABLE), os.environ.get(SCRATCH_VARIABLE)
    project = find_project(delivery.project_dir)
    if rehearsal:
        project = Project(scratch, None, rehearsal) if scratch else project.replace(state_dir=rehearsal)
    policy, policy_problem = policy_in_force(project, after_call=delivery.after_call)
    # A rehearsal must not copy or restore the user's files, or run their gates.
    watching = bool(scratch or not rehearsal)
    world = LiveWorld(project, policy, delivery.host, delivery.origin.cwd, watching=watching, gating=not rehearsal)
    delivery.know_roles(policy["role"])
    if (started_in := project.top_of(delivery.project_dir)) != project.root:  # else it may have entered a worktree
        world.home = started_in
    verdict, git_problem = Verdict(), None
    errors: list[str] = []
    try:
        if event := delivery.event():
            git_problem = None if rehearsal else _keep_git_hooked(event, world)
            verdict, errors = engine.judge(event, policy, world)
            if isinstance(event, SessionStart):
                world.note_start(event.origin)
    except Exception as error:
        errors = [str(error) if isinstance(error, BadPayload) else describe(error)]
    for message in errors:
        world.log(delivery.origin, "error", "", printable(message))
    world.commit()
    errors += filter(None, [world.store_error])

    if errors and delivery.before_call and policy["on_error"] == "block" and verdict.action < Action.BLOCK:
        advice = "Stop and tell the user, who can run `handrail doctor`."
        finding = Finding("handrail failed, and the policy says to block when it does", tuple(errors), advice)
        verdict = Verdict(Action.BLOCK, wording.render([finding], "on_error"), verdict.notices)
    if problems := [
        *filter(None, [policy_problem, world.tasks_problem, git_problem]),
        *(f"internal error: {error}" for error in errors),
    ]:
        from handrail.store.notices import is_news

        news = [text for text in map(printable, problems) if is_news(project.state_dir, delivery.origin.session, text)]
        verdict = verdict.replace(notices=(*verdict.notices, *(f"handrail: {text}" for text in news)))
    return verdict
