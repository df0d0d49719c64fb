"""Answer git's hook."""

import os
from contextlib import closing, suppress

from handrail import engine
from handrail.guards.company import committing_role
from handrail.hosts.git import REFUSED, script_path
from handrail.hosts.git.recovery import way_forward
from handrail.hosts.git.transaction import Transaction, locate
from handrail.live import SESSION_BEGAN, LiveWorld
from handrail.live.disk import Host
from handrail.model.events import Origin
from handrail.model.verdicts import Action, Reply
from handrail.policy import policy_in_force
from handrail.repo.files import read_text
from handrail.repo.project import BRANCH_PREFIX, STATE_DIR_VARIABLE, Project, with_assignment
from handrail.store import Store, StoreError
from handrail.text.wording import describe, printable


def answer(moves: str) -> Reply:
    """`moves` holds each branch's new commit and its ref."""
    project, top, git_dir = locate()
    session = os.environ.get("CLAUDE_CODE_SESSION_ID") or os.environ.get("CODEX_SESSION_ID", "")
    origin = with_assignment(Origin(session, "", top))
    since = _session_began(project, origin.session)
    deletions = read_text(f"{script_path(project)}.deleted") or ""
    project = project.replace(state_dir=os.environ.get(STATE_DIR_VARIABLE) or project.state_dir)
    policy, problem = policy_in_force(project)
    lines, errors, refused = [], [], False
    try:
        if policy["role"] and not origin.role:
            world = LiveWorld(project, policy, Host(), top)
            origin = origin.replace(role=committing_role(world, origin.session))
            world.commit(marking=False)
        transaction = Transaction(top, git_dir, since, deletions)
        for move in transaction.moves(moves):
            if not refused and (event := transaction.event(move, policy, origin)):
                world = LiveWorld(project, policy, Host(), top)
                verdict, crashes = engine.judge(event, policy, world)
                world.commit(marking=False)
                errors += [*crashes, *filter(None, [world.store_error])]
                lines += [
                    *filter(None, [problem and f"handrail: {printable(problem)}", verdict.message]),
                    *verdict.notices,
                ]
                if refused := verdict.action is Action.BLOCK:
                    own, onward = BRANCH_PREFIX + origin.role, way_forward(move, top, git_dir)
                    if origin.slot and move.branch != own:
                        onward = f"Nothing is lost. Commit on your own branch: `git switch {own}`."
                    lines.append(f"handrail: {printable(move.branch)} was not moved. {onward}")
    except Exception as error:
        errors.append(describe(error))
    for message in map(printable, errors):
        lines.append(f"handrail: internal error: {message}")
        with suppress(StoreError):
            Store(project.state_dir).log_now(origin, "error", "", message)
    refused |= bool(errors) and policy["on_error"] == "block"
    return Reply(REFUSED if refused else 0, "", "".join(f"{line}\n" for line in lines))


def _session_began(project: Project, session: str) -> float:
    """For a session that sent no event: when the latest one began, or else when git was hooked."""
    with closing(Store(project.state_dir)) as store, suppress(StoreError):
        for name in (session, "") if os.path.exists(store.path) else ():
            if began := store.recall(name, "*", SESSION_BEGAN):
                return float(began["time"])
    return os.path.getmtime(script_path(project))
