"""What an agent reads on its standard input."""

from handrail.crew.plan import Plan
from handrail.guards import briefing
from handrail.model.events import Origin
from handrail.model.tasks import TaskFile
from handrail.service.views import disk_views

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


def for_worker(plan: Plan, task: TaskFile, folder: str, notes: list[str]) -> str:
    opening = "\n".join((_WORK.format(branch=plan.settings.branch), *notes))
    return _brief(plan, task.role or "", task, folder, opening)


def for_reviewer(plan: Plan, role: str, task: TaskFile, folder: str) -> str:
    return _brief(plan, role, task, folder, _REVIEW.format(role=task.role, branch=plan.settings.branch))


def _brief(plan: Plan, role: str, task: TaskFile, folder: str, opening: str) -> str:
    settings = plan.context.policy.settings("briefing", briefing.Settings)
    parts = briefing.sections(Origin(role=role, task=task.id), settings, disk_views(plan.context.at(folder)))
    return f"{opening}\n\n{briefing.fit(list(parts), _LIMIT)}\n"
