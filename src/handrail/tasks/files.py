"""Read and validate the task files."""

import os
import re
from graphlib import CycleError, TopologicalSorter

from handrail.gates.records import digest
from handrail.model.context import Context
from handrail.model.tasks import TaskFile
from handrail.model.verdicts import PolicyError
from handrail.policy.reading import line_of, parse, validate
from handrail.policy.schema import model_of, to_table
from handrail.repo.files import read_text
from handrail.tasks.in_force import task_files


def read_tasks(context: Context, draft: tuple[str, str] | None = None) -> dict[str, TaskFile]:
    """By id, in the order of their numbers. `draft` is the path and text of one more. Raises PolicyError."""
    texts = {path: read_text(path) for path in task_files(context)} | dict([draft] if draft else [])
    paths = {os.path.basename(path).removesuffix(".toml"): path for path in texts}
    tasks = {}
    for id in sorted(paths, key=lambda id: re.sub(r"\d+", lambda number: number[0].zfill(12), id)):
        if not re.fullmatch(r"\w+(?:[.-]\w+)*", id) or id.endswith(".lock"):
            raise PolicyError(f"{paths[id]}: a task's id takes letters and digits, joined by `_`, `-` or `.`.")
        path, text = paths[id], texts[paths[id]]
        task = to_table(TaskFile, validate(model_of(TaskFile), parse(text, path), text or "", path))
        tasks[id] = task.replace(id=id, definition=digest(task.accept))

    def error(id: str, key: str, cause: str) -> PolicyError:
        line = line_of((key,), texts[paths[id]] or "")
        return PolicyError(f"{paths[id]}, line {line}: {cause}.")

    policy = context.policy
    for id, task in tasks.items():
        if task.role and task.role not in policy.role:
            roles = f"the roles are {', '.join(policy.role)}" if policy.role else "the policy has no [role.NAME]"
            raise error(id, "role", f"unknown role `{task.role}`; {roles}")
        if unknown := [other for other in task.after if other not in tasks]:
            raise error(id, "after", f"there is no task `{unknown[0]}`")
    try:
        TopologicalSorter({id: task.after for id, task in tasks.items()}).prepare()
    except CycleError as cycle:
        ids = cycle.args[1][::-1]
        raise error(ids[0], "after", f"these tasks form a cycle: {' after '.join(ids)}") from None
    return tasks
