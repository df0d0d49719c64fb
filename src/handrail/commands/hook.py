"""`handrail hook`: one event in, one reply out. This is the lean path; mind what it imports."""

from __future__ import annotations

import os
import sys

from handrail import engine
from handrail.hosts.claude.events import BadPayload, Delivery
from handrail.hosts.claude.replies import render
from handrail.live import LiveWorld
from handrail.model import Action, Finding, Verdict
from handrail.policy import policy_in_force
from handrail.project import STATE_DIR_VARIABLE, find_project


def hook() -> None:
    """Judge the hook event on standard input. The agent runs this; you need not."""
    delivery = Delivery(sys.stdin.buffer.read() if sys.stdin else b"")
    try:
        verdict = decide(delivery)
    except Exception as error:  # not even the policy or the store could be reached
        verdict = Verdict(notices=(f"handrail: internal error: {engine.printable(engine.describe(error))}",))
    reply = render(verdict, delivery.name)
    for stream, text in ((sys.stdout, reply.stdout), (sys.stderr, reply.stderr)):
        stream.buffer.write(text.encode())
        stream.flush()
    os._exit(reply.status)  # all is saved, and tearing down the interpreter takes a tenth of the hook's time


def decide(delivery: Delivery) -> Verdict:
    project = find_project(delivery.project_dir)
    project = project.replace(state_dir=os.environ.get(STATE_DIR_VARIABLE) or project.state_dir)
    policy, policy_problem = policy_in_force(project)
    world = LiveWorld(project, delivery.tasks)
    verdict = Verdict()
    errors: list[str] = []
    try:
        if event := delivery.event():
            verdict, errors = engine.judge(event, policy, world)
    except Exception as error:
        errors = [str(error) if isinstance(error, BadPayload) else engine.describe(error)]
    for message in errors:
        world.log(delivery.origin, "error", "", engine.printable(message))
    world.commit()
    errors += filter(None, [world.store_error])

    if errors and delivery.before_call and policy["on_error"] == "block" and verdict.action < Action.BLOCK:
        advice = "Stop and tell the user, who can run `handrail doctor`."
        finding = Finding("handrail failed, and the policy says to block when it does", tuple(errors), advice)
        verdict = Verdict(Action.BLOCK, engine.render(finding, "on_error"), verdict.notices)
    if problems := [*filter(None, [policy_problem]), *(f"internal error: {error}" for error in errors)]:
        from handrail.store.notices import is_news

        news = [
            text
            for text in map(engine.printable, problems)
            if is_news(project.state_dir, delivery.origin.session, text)
        ]
        verdict = verdict.replace(notices=(*verdict.notices, *(f"handrail: {text}" for text in news)))
    return verdict
