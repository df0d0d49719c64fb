"""Each task's status and evidence: one document a task, never pruned."""

from __future__ import annotations

from collections.abc import Callable

from handrail.model.context import Context
from handrail.model.tasks import OPEN, VERIFIED, PlannedTask, TaskRecord
from handrail.store.documents import Document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.model.tasks import Facts, TaskFile


def record_of(context: Context, task: TaskFile) -> TaskRecord:
    return _current(_document(context, task).read(), task)


def with_records(context: Context, tasks: dict[str, TaskFile]) -> list[PlannedTask]:
    records = {id: record_of(context, task) for id, task in tasks.items()}
    return [
        PlannedTask(
            **vars(task),
            record=records[id],
            waits_for=tuple(other for other in task.after if records[other].status != VERIFIED),
        )
        for id, task in tasks.items()
    ]


def update_record(context: Context, task: TaskFile, change: Callable[[TaskRecord], TaskRecord]) -> TaskRecord:
    """Under a lock. Nothing is saved if `change` raises."""
    return _document(context, task).update(lambda stored: change(_current(stored, task)))


def add_evidence(
    context: Context, task: TaskFile, kind: str, why: str = "", facts: Facts | None = None, **changes: object
) -> TaskRecord:
    """With `changes` to the record's other fields."""
    return update_record(
        context, task, lambda record: record.noting(context.now(), kind, why, facts).replace(**changes)
    )


def _current(stored: TaskRecord | None, task: TaskFile) -> TaskRecord:
    """A status speaks only for the `accept` commands under which it was reached. The evidence always stays."""
    if stored and stored.definition == task.definition:
        return stored
    return TaskRecord(task.definition, OPEN, "", 0, stored.evidence if stored else ())


def _document(context: Context, task: TaskFile) -> Document[TaskRecord]:
    return Document(context.project.state_dir, f"tasks/{task.id}.json", TaskRecord, context.env)
