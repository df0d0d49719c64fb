"""Decide on a payload from any host: find the project and its policy, run the engine, and save what it leaves."""

from __future__ import annotations

import os

from handrail import engine
from handrail.hosts.delivery import BadPayload
from handrail.hosts.git import may_have_vanished, script_path
from handrail.live import LiveWorld
from handrail.model.events import BeforeCall, Event, SessionStart
from handrail.model.verdicts import Action, Finding, Verdict
from handrail.policy import policy_in_force
from handrail.repo.project import SCRATCH_VARIABLE, STATE_DIR_VARIABLE, Project, find_project
from handrail.text.wording import describe, printable, render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.hosts.delivery import Delivery


def decide(delivery: Delivery) -> Verdict:
    """It never raises."""
    try:
        return _decide(delivery)
    except Exception as error:  # not even the policy or the store could be reached
        return Verdict(notices=(f"handrail: internal error: {printable(describe(error))}",))


def _decide(delivery: Delivery) -> Verdict:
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
        delivery.recall(world)
        world.commit(marking=False)  # gates may run next, and no lock may be held for that long
        if event := delivery.event():
            git_problem = None if rehearsal else _keep_git_hooked(event, world)
            verdict, errors = engine.judge(event, policy, world)
            if isinstance(event, SessionStart):
                world.note_start(event.origin)
        delivery.remember(world, verdict)
    except Exception as error:
        errors = [str(error) if isinstance(error, BadPayload) else describe(error)]
    for message in errors:
        world.log(delivery.origin, "error", "", printable(message))
    world.commit()
    errors += filter(None, [world.store_error])

    if verdict.action is Action.ASK and not delivery.can_ask:
        verdict = verdict.replace(action=Action.BLOCK)
    if errors and delivery.before_call and policy["on_error"] == "block" and verdict.action < Action.BLOCK:
        advice = "Stop and tell the user, who can run `handrail doctor`."
        finding = Finding("handrail failed, and the policy says to block when it does", tuple(errors), advice)
        verdict = Verdict(Action.BLOCK, render([finding], "on_error"), verdict.notices)
    if problems := [
        *filter(None, [policy_problem, world.tasks_problem, git_problem]),
        *(f"internal error: {error}" for error in errors),
    ]:
        from handrail.store.notices import is_news

        news = [text for text in map(printable, problems) if is_news(project.state_dir, delivery.origin.session, text)]
        verdict = verdict.replace(notices=(*verdict.notices, *(f"handrail: {text}" for text in news)))
    return verdict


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
