"""false_done: "all done" does not end a turn while tasks are open or gates are red."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.model.events import AfterCall, Call, Event, Origin, Outcome, Prompt, Task, TurnEnd
from handrail.model.guard import Guard, Results, Trial
from handrail.model.record import EMPTY, Record
from handrail.model.settings import GuardSettings
from handrail.model.verdicts import Finding, Notice
from handrail.model.views import Key, Memory, Tasks, Views
from handrail.text.wording import shortened

MAX_BLOCKS = 2
_OPEN = ("pending", "in_progress")
_LISTED, _KEPT = 15, 200
_VERIFY = "Finish them and run `handrail task verify ID`, or say plainly what is not done."
_ADVICE = "Finish them and mark them completed, or say plainly what is not done. Deleting a task does not finish it."


class _Turn(Record):
    blocks: int = 0
    owed: dict[str, str] = EMPTY  # the titles of the tasks that were open when it was sent back, by id


class _Todos(Record):
    list: tuple[tuple[str, str, str], ...] | None = None  # each with its id, title and status


class _Topic(Record):
    tasks: bool | None = None  # whether the session is about handrail's tasks; None before its first prompt


_TURN = Key("false_done.turn", _Turn)
_TODOS = Key("false_done.todos", _Todos)
_TASKS = Key("false_done.tasks", dict[str, tuple[str, str]], scope="session")  # title and status, by id
_TOPIC = Key("false_done.topic", _Topic, scope="session")


def check(event: Event, settings: GuardSettings, views: Views) -> Results:
    if isinstance(event, AfterCall):
        yield from _track(event, views.memory)
        if "handrail task " in (event.call.command or ""):
            yield _TOPIC.set(_Topic(tasks=True))
    elif isinstance(event, Prompt):
        yield _TURN.set(_Turn())
        is_about = _concerns_tasks(event.text, views.tasks)
        if is_about or _topic(event.origin, views.memory) is None:
            yield _TOPIC.set(_Topic(is_about))
    elif isinstance(event, TurnEnd):
        yield from _judge(event, views)


def _track(event: AfterCall, memory: Memory) -> Results:
    if event.tasks:
        known = dict(memory.recall(event.origin, _TASKS) or {})
        for task in event.tasks:
            title, status = known.get(task.id, ("", ""))
            known[task.id] = (_storable(task.title) or title, task.status or status)
        if len(known) > _KEPT:  # finished ones go first
            gone = sorted(known, key=lambda id: known[id][1] in _OPEN)[: len(known) - _KEPT]
            known = {id: task for id, task in known.items() if id not in gone}
        yield _TASKS.set(known)
    if event.todos is not None:
        yield _TODOS.set(_Todos(tuple((todo.id, _storable(todo.title), todo.status) for todo in event.todos)))


def _judge(event: TurnEnd, views: Views) -> Results:
    from handrail.guards import gate
    from handrail.text.claims import claims_completion

    # With no count to go by, one block is the most that cannot loop.
    turn = views.memory.recall(event.origin, _TURN) or _Turn(blocks=MAX_BLOCKS)
    blocks = turn.blocks if event.continued else 0
    is_claim = claims_completion(event.message)
    unfinished = _unfinished(_tasks(event.origin, views), turn.owed) if is_claim else []
    unverified = _unverified(event.origin, views) if is_claim else []
    red = [result for result in views.gates if result.status != "passed"]
    if not (unfinished or unverified or red):
        yield from (notice for result in views.gates for notice in gate.caveat(result))
        if blocks != turn.blocks:
            yield _TURN.set(_Turn(owed=dict(turn.owed)))
        return
    listing = shortened([f"[{task.status}] {task.title or f'task {task.id}'}" for task in unfinished], _LISTED)
    if blocks >= MAX_BLOCKS:
        reasons = "; ".join((*listing, *unverified, *(f"gate {result.summary}" for result in red)))
        yield Notice("unverified", f"the agent's claim that the work is complete is unverified: {reasons}")
        return
    yield _TURN.set(_Turn(blocks + 1, {task.id: task.title for task in unfinished}))
    if unfinished:
        yield Finding("you say that the work is complete, but these tasks are not", tuple(listing), _ADVICE)
    if unverified:
        yield Finding("you say that the work is complete, but these tasks are not verified", tuple(unverified), _VERIFY)
    for result in red:
        yield gate.objection(result, "you say that the work is complete", "Or say plainly what is not done.")


def _topic(origin: Origin, memory: Memory) -> bool | None:
    return (memory.recall(origin, _TOPIC) or _Topic()).tasks


def _concerns_tasks(prompt: str, tasks: Tasks) -> bool:
    words = {word.strip(".,:;!?`'\"()").removesuffix(".toml") for word in prompt.lower().replace("/", " ").split()}
    return not words.isdisjoint(("task", "tasks", "backlog", *(task.id.lower() for task in tasks.planned())))


def _unfinished(tasks: dict[str, Task], owed: dict[str, str]) -> list[Task]:
    dropped = (Task(id, title, "deleted while open") for id, title in owed.items() if _dropped(id, title, tasks))
    return [*(task for task in tasks.values() if task.status in _OPEN), *dropped]


def _unverified(origin: Origin, views: Views) -> list[str]:
    """Of handrail's own tasks. Those without a role are a lone agent's, unless its session is about something else."""
    if origin.task or origin.role:
        own = list(filter(None, [views.tasks.current(origin)]))
    else:
        is_about = _topic(origin, views.memory) is not False
        own = [task for task in views.tasks.planned() if is_about and not task.role]
    return [
        f"[{task.status}] {task.id}: {task.title}"
        for task in own
        if task.status != "verified" and not views.tasks.has_passed_here(task, origin)
    ]


def _tasks(origin: Origin, views: Views) -> dict[str, Task]:
    """The session's tasks by id, from its history, then the calls that we saw, then the host's own list."""
    listed = views.tasks.listed()
    todos = (views.memory.recall(origin, _TODOS) or _Todos()).list
    if todos is not None:
        tasks = {id: Task(id, title, status) for id, title, status in todos}
    else:
        tasks = {} if listed else {task.id: task for task in _masked(views.tasks.past())}
    for id, (title, status) in (views.memory.recall(origin, _TASKS) or {}).items():
        older = tasks.get(id, Task(id, "", ""))
        # The host clears a finished list, so only we may still know that a task was completed.
        if listed is None or status == "completed":
            tasks[id] = Task(id, title or older.title, status or older.status)
    return tasks | {task.id: task for task in _masked(listed or [])}


def _masked(tasks: list[Task]) -> list[Task]:
    return [task.replace(title=_storable(task.title)) for task in tasks]


def _dropped(id: str, title: str, tasks: dict[str, Task]) -> bool:
    if id in tasks and tasks[id].status != "deleted":
        return False
    # A to-do has no id but its wording, which may have grown or shrunk.
    others = (task.title.casefold() for task in tasks.values() if task.title and task.status != "deleted")
    return not any(
        other.startswith(title.casefold()) or title.casefold().startswith(other) for other in others if title
    )


def _storable(title: str) -> str:
    from handrail.text.credentials import mask

    return mask(title)[:200]


def trials(settings: GuardSettings, views: Views) -> Iterator[Trial]:
    origin = Origin()
    task = Task("1", "Write the tests", "pending")
    created = AfterCall(origin, Call(""), Outcome(True), tasks=(task,))
    listed = AfterCall(origin, Call(""), Outcome(True), todos=(task,))
    completed = created.replace(tasks=(Task("1", "", "completed"),))
    claim = TurnEnd(origin, "All done.")
    yield Trial("a claim with a task open", True, (created, claim))
    yield Trial("a claim with a to-do open", True, (listed, claim))
    yield Trial("a claim with the task completed", False, (Prompt(origin, "Add a test."), created, completed, claim))
    yield Trial("an honest report", False, (listed, TurnEnd(origin, "All done except the tests.")))


GUARD = Guard(
    name="false_done",
    purpose='no "all done" while tasks are open',
    events=(AfterCall, Prompt, TurnEnd),
    check=check,
    trials=trials,
    needs="tasks",
)
