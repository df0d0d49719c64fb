"""What an agent reads on its standard input."""

from handrail.crew import Plan
from handrail.guards import briefing
from handrail.live.disk import DiskWorld, Host
from handrail.model.events import Origin
from handrail.model.record import Json

_LIMIT = 100_000
_WORK = """\
Do the task below in this worktree, and commit your work on its branch. Unfinished work may be committed too.
A supervisor then merges your commits with {branch} in a clean checkout, and runs the task's acceptance commands,
those of the finished tasks, and the gates. Neither uncommitted work nor your own report counts."""
_REVIEW = """\
The role {role} claims to have finished the task below, and its checks pass. This checkout holds that work merged with
{branch}; `git diff HEAD^1` shows it. Try to break the claim by running the software: use it as the brief describes,
and look for what the acceptance commands do not cover. Change nothing.
Reject it only for a fault that you have seen, with the command that shows it as your reason. Otherwise just stop."""


def for_worker(plan: Plan, task: Json, folder: str, notes: list[str]) -> str:
    return _brief(plan, task["role"], task, folder, "\n".join((_WORK.format(**plan.settings), *notes)))


def for_reviewer(plan: Plan, role: str, task: Json, folder: str) -> str:
    return _brief(plan, role, task, folder, _REVIEW.format(role=task["role"], branch=plan.settings["branch"]))


def _brief(plan: Plan, role: str, task: Json, folder: str, opening: str) -> str:
    world = DiskWorld(plan.project, plan.policy, Host(), folder)
    parts = briefing.sections(Origin(role=role, task=task["id"]), plan.policy["briefing"], world)
    return f"{opening}\n\n{briefing.fit(list(parts), _LIMIT)}\n"
