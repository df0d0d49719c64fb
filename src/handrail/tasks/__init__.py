"""Tasks: what `tasks/ID.toml` asks for, compiled only when a file changes, and how each of them stands."""

from __future__ import annotations

import json
import os

from handrail.model.record import Json
from handrail.model.verdicts import UserError
from handrail.repo.files import read_json, write_atomically
from handrail.repo.project import Project
from handrail.store import make_state_dir

_FORMAT = 1


def task_files(project: Project, policy: Json) -> list[str]:
    folder = os.path.join(project.root, policy["tasks"]["dir"])
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if name.endswith(".toml") and not name.startswith(".")]


def tasks_in_force(project: Project, policy: Json) -> tuple[dict[str, Json], str | None]:
    """The tasks, or else the last valid ones and what to tell the user."""
    if not (paths := task_files(project, policy)):
        return {}, None
    dates = [os.stat(path).st_ctime_ns if os.path.exists(path) else 0 for path in paths]
    stamp, cache_path = [_FORMAT, paths, dates, list(policy["role"])], os.path.join(project.state_dir, "tasks.json")
    cache = read_json(cache_path)
    if cache.get("stamp") != stamp:
        from handrail.tasks.schema import read_tasks

        try:
            cache = {"tasks": read_tasks(project, policy), "problem": None}
        except UserError as error:
            cache = {"tasks": cache.get("tasks", {}), "problem": f"{error} The last valid tasks stay in force."}
        try:
            make_state_dir(project.state_dir)
            write_atomically(cache_path, json.dumps(cache | {"stamp": stamp}))
        except OSError:
            pass  # the store is in the same folder, and reports it
    return cache["tasks"], cache["problem"]
