"""Each task's status and evidence: one JSON file a task, replaced whole and never pruned."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from handrail.model.record import Json
from handrail.repo.files import read_json, write_atomically
from handrail.repo.project import Project
from handrail.store import make_state_dir

FORMAT = 1
OPEN, RUNNING, VERIFIED, BLOCKED, FAILED = "open", "running", "verified", "blocked", "failed"


def record_of(project: Project, task: Json) -> Json:
    """A status speaks only for the `accept` commands under which it was reached. The evidence always stays."""
    stored = read_json(_path(project, task))
    fresh = {"format": FORMAT, "definition": task["definition"], "status": OPEN, "reason": "", "attempts": 0}
    is_current = stored.get("definition") == task["definition"]
    return fresh | (stored if is_current else {}) | {"evidence": stored.get("evidence", [])}


def with_records(project: Project, tasks: dict[str, Json]) -> list[Json]:
    """Each task with its record, and with the tasks that it still `waits_for`."""
    records = {id: record_of(project, task) for id, task in tasks.items()}
    return [
        task | records[id] | {"waits_for": [other for other in task["after"] if records[other]["status"] != VERIFIED]}
        for id, task in tasks.items()
    ]


@contextmanager
def updating(project: Project, task: Json) -> Iterator[Json]:
    """The record, under a lock. It is saved when the block ends without an error."""
    path = _path(project, task)
    make_state_dir(project.state_dir)
    make_state_dir(os.path.dirname(path))
    lock = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield (record := record_of(project, task))
        write_atomically(path, json.dumps(record))
    finally:
        os.close(lock)


def add_evidence(record: Json, kind: str, reason: str = "", **facts: object) -> None:
    record["evidence"].append({"time": time.time(), "kind": kind, "reason": reason, **facts})


def _path(project: Project, task: Json) -> str:
    return os.path.join(project.state_dir, "tasks", f"{task['id']}.json")
