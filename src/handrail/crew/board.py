"""The one runner that a project may have, and what it shows of itself on disk."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from handrail.model.context import Context
from handrail.model.record import EMPTY, Record
from handrail.model.tasks import TaskFile
from handrail.model.verdicts import UserError
from handrail.store.documents import Document, Lock, make_state_dir


class Activity(Record):
    activity: str
    since: float


class BoardState(Record):
    pid: int = 0
    doing: dict[str, Activity] = EMPTY  # what is happening to each task
    holds: dict[str, str] = EMPTY  # the task that each role's branch has work for
    proven: str | None = None  # a digest of what the guards were last proven under
    cost: float = 0
    ended: float | None = None


class Board:
    def __init__(self, context: Context) -> None:
        self._context, self._document, self._lock = context, _document(context), threading.RLock()
        last = self._document.read() or BoardState(ended=0)
        self.has_crashed = last.ended is None
        cost = last.cost if self.has_crashed else 0  # a crash does not renew the budget
        self.state = BoardState(os.getpid(), {}, dict(last.holds), last.proven, cost)

    def change(self, **fields: object) -> None:
        with self._lock:
            self.state = self.state.replace(**fields)
            self._document.write(self.state)

    def spend(self, cost: float) -> None:
        with self._lock:
            self.change(cost=self.state.cost + cost)

    def hold(self, role: str, task: TaskFile | None) -> None:
        with self._lock:
            others = {name: id for name, id in self.state.holds.items() if name != role}
            self.change(holds=others | {role: task.id} if task else others)

    def note(self, task: TaskFile, activity: str | None) -> None:
        with self._lock:
            others = {id: doing for id, doing in self.state.doing.items() if id != task.id}
            self.change(doing=others | {task.id: Activity(activity, self._context.now())} if activity else others)


@contextmanager
def sole_runner(context: Context) -> Iterator[Board]:
    make_state_dir(context.project.state_dir)
    with ExitStack() as held:
        try:
            held.enter_context(Lock(_lock_path(context), 0.5))  # `crew status` takes it for an instant
        except TimeoutError:
            pid = read_board(context).pid or "unknown"
            raise UserError(
                f"another `handrail crew run` is already running here (process {pid}); see `handrail crew status`."
            ) from None
        board = Board(context)
        try:
            board.change()
            yield board
        finally:
            board.change(ended=context.now(), doing={})


def is_running(context: Context) -> bool:
    """Only the lock can tell."""
    if not os.path.exists(_lock_path(context)):
        return False
    try:
        with Lock(_lock_path(context), 0, shared=True):
            return False
    except TimeoutError:
        return True


def read_board(context: Context) -> BoardState:
    state = _document(context).read() or BoardState()
    return state if is_running(context) else state.replace(doing={})


def _document(context: Context) -> Document[BoardState]:
    return Document(context.project.state_dir, "crew.json", BoardState, context.env)


def _lock_path(context: Context) -> str:
    return os.path.join(context.project.state_dir, "crew.lock")
