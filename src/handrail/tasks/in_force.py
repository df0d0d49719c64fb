"""The tasks as a hook sees them: compiled only when a file changes, and the last valid ones while one is broken."""

from __future__ import annotations

import os

from handrail.model.context import Context
from handrail.model.record import Record
from handrail.model.tasks import TaskFile
from handrail.model.verdicts import UserError
from handrail.store.documents import Document


class _Compiled(Record):
    stamp: tuple[int, list[str], list[int], list[str]]  # a version, the files, their dates and the roles
    tasks: dict[str, TaskFile]
    problem: str | None


def task_files(context: Context) -> list[str]:
    folder = os.path.join(context.project.root, context.policy.tasks.dir)
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if name.endswith(".toml") and not name.startswith(".")]


def tasks_in_force(context: Context) -> dict[str, TaskFile]:
    paths = task_files(context)
    if not paths:
        return {}
    dates = [os.stat(path).st_ctime_ns if os.path.exists(path) else 0 for path in paths]
    stamp = (1, paths, dates, list(context.policy.role))
    cache = Document(context.project.state_dir, "tasks.json", _Compiled, context.env, disposable=True)
    compiled = cache.read()
    if not (compiled and compiled.stamp == stamp and _is_whole(compiled)):
        from handrail.tasks.files import read_tasks

        try:
            compiled = _Compiled(stamp, read_tasks(context), None)
        except UserError as error:
            former = compiled.tasks if compiled and _is_whole(compiled) else {}
            compiled = _Compiled(stamp, former, f"{error} The last valid tasks stay in force.")
        try:  # noqa: SIM105  # `contextlib` is kept off the hook path
            cache.write(compiled)
        except OSError:
            pass  # the store is in the same folder, and reports it
    if compiled.problem:
        context.env.warn(compiled.problem)
    return compiled.tasks


def _is_whole(compiled: _Compiled) -> bool:
    tasks = compiled.tasks
    has_all = bool(compiled.problem) or len(tasks) == len(compiled.stamp[1])
    return has_all and all(
        len(vars(task)) == len(task._fields) and set(task.after) <= set(tasks) for task in tasks.values()
    )
