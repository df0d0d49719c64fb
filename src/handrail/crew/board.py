"""The one runner that a project may have, and what it shows of itself on disk."""

import fcntl
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from handrail.model.record import Json
from handrail.model.verdicts import UserError
from handrail.repo.files import read_json, write_atomically
from handrail.repo.project import Project
from handrail.store import make_state_dir

FORMAT = 1


class Board:
    """`holds` says which task each role's branch has work for, and `doing` what is happening to each task."""

    def __init__(self, project: Project) -> None:
        self._path, self._lock = _path(project, "json"), threading.Lock()
        last = read_json(self._path)
        self.has_crashed = bool(last) and not last.get("ended")
        self.state: Json = {
            "format": FORMAT,
            "pid": os.getpid(),
            "doing": {},
            "holds": last.get("holds", {}),
            "proven": last.get("proven"),
            "cost": last.get("cost", 0) if self.has_crashed else 0,  # a crash does not renew the budget
        }

    @contextmanager
    def changing(self) -> Iterator[Json]:
        with self._lock:
            yield self.state
            write_atomically(self._path, json.dumps(self.state))

    def note(self, task: Json, activity: str | None) -> None:
        with self.changing() as state:
            state["doing"].pop(task["id"], None)
            if activity:
                state["doing"][task["id"]] = {"activity": activity, "since": time.time()}


@contextmanager
def sole_runner(project: Project) -> Iterator[Board]:
    make_state_dir(project.state_dir)
    with open(_path(project, "lock"), "w") as lock:
        for _ in range(10):  # `crew status` takes it for an instant
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.05)
        else:
            pid = read_json(_path(project, "json")).get("pid", "unknown")
            raise UserError(
                f"another `handrail crew run` is already running here (process {pid}); see `handrail crew status`."
            )
        board = Board(project)
        try:
            with board.changing():
                pass
            yield board
        finally:
            with board.changing() as state:
                state.update(ended=time.time(), doing={})


def read_board(project: Project) -> Json:
    """With `running`, which only the lock can tell."""
    is_running = False
    with suppress(FileNotFoundError), open(_path(project, "lock")) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            is_running = True
    board = read_json(_path(project, "json"))
    return {"cost": 0} | board | {"running": is_running, "doing": board.get("doing", {}) if is_running else {}}


def _path(project: Project, extension: str) -> str:
    return os.path.join(project.state_dir, f"crew.{extension}")
