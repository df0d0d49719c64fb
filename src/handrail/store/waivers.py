"""A person's expiring exceptions."""

from __future__ import annotations

import json

from handrail.model.record import Json
from handrail.repo import patterns
from handrail.repo.files import read_json, write_atomically
from handrail.repo.project import Project
from handrail.store import make_state_dir

FORMAT = 1


def current(project: Project, now: float) -> list[Json]:
    return [waiver for waiver in read_json(project.waivers_file).get("waivers", ()) if waiver["until"] > now]


def add(project: Project, waiver: Json, now: float) -> None:
    make_state_dir(project.state_dir)
    write_atomically(project.waivers_file, json.dumps({"format": FORMAT, "waivers": [*current(project, now), waiver]}))


def covers(waiver: Json, guard: str, path: str | None, project: Project) -> bool:
    if waiver["guard"] != guard or not waiver["path"]:
        return bool(waiver["guard"] == guard)
    return any(patterns.match([waiver["path"]], name, project) for name in (patterns.spellings(path) if path else ()))
