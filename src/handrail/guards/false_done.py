"""false_done: "all done" does not end a turn while tasks are open or gates are red."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.guards import Trial
from handrail.model.events import AfterCall, Call, Event, Origin, Outcome, Prompt, Task, TurnEnd
from handrail.model.record import Json
from handrail.model.verdicts import Finding, Notice, Remember

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards import Results
    from handrail.guards.world import World


MAX_BLOCKS = 2
_OPEN = ("pending", "in_progress")
_LISTED, _KEPT = 15, 200
_TURN, _TASKS, _TODOS = "false_done.turn", "false_done.tasks", "false_done.todos"
_TOPIC = "false_done.topic"
_VERIFY = "Finish them and run `handrail task verify ID`, or say plainly what is not done."
_ADVICE = "Finish them and mark them completed, or say plainly what is not done. Deleting a task does not finish it."


def check(event: Event, settings: Json, world: World) -> Results:
    if isinstance(event, AfterCall):
        yield from _track(event, world)
        if "handrail task " in (event.call.command or ""):
            yield Remember(_TOPIC, {"tasks": True}, scope="session")
    elif isinstance(event, Prompt):
        yield Remember(_TURN, {})
        is_about = _concerns_tasks(event.text, world)
        if is_about or not world.recall(event.origin, _TOPIC, scope="session"):
            yield Remember(_TOPIC, {"tasks": is_about}, scope="session")
    elif isinstance(event, TurnEnd):
        yield from _judge(event, world)


def _track(event: AfterCall, world: World) -> Results:
    if event.tasks:
        known = dict(world.recall(event.origin, _TASKS, scope="session") or {})
        for task in event.tasks:
            title, status = known.get(task.id, ("", ""))
            known[task.id] = (_storable(task.title) or title, task.status or status)
        if len(known) > _KEPT:  # finished ones go first
            gone = sorted(known, key=lambda id: known[id][1] in _OPEN)[: len(known) - _KEPT]
            known = {id: task for id, task in known.items() if id not in gone}
        yield Remember(_TASKS, known, scope="session")
    if event.todos is not None:
        yield Remember(_TODOS, {"list": [(todo.id, _storable(todo.title), todo.status) for todo in event.todos]})


def _judge(event: TurnEnd, world: World) -> Results:
    from handrail.guards import gate
    from handrail.text.claims import claims_completion

    claims = claims_completion(event.message)
    tasks = _tasks(event.origin, world) if claims else {}
    turn = world.recall(event.origin, _TURN)
    if turn is None:  # with no count to go by, one block is the most that cannot loop
        turn = {"blocks": MAX_BLOCKS}
    blocks = turn.get("blocks", 0) if event.continued else 0
    owed: dict[str, str] = turn.get("owed", {})
    unfinished = [task for task in tasks.values() if task.status in _OPEN]
    if claims:
        unfinished += [
            Task(id, title, "deleted while open") for id, title in owed.items() if _dropped(id, title, tasks)
        ]
    unverified = _unverified(event.origin, world) if claims else []
    red = [result for result in world.gates.values() if result.status != "passed"]
    if not (unfinished or unverified or red):
        yield from (notice for result in world.gates.values() for notice in gate.caveat(result))
        if blocks != turn.get("blocks", 0):
            yield Remember(_TURN, {"owed": owed})
        return
    listing = [f"[{task.status}] {task.title or f'task {task.id}'}" for task in unfinished[:_LISTED]]
    listing += [f"and {len(unfinished) - _LISTED} more"] * (len(unfinished) > _LISTED)
    if blocks >= MAX_BLOCKS:
        reasons = "; ".join((*listing, *unverified, *(f"gate {result.summary}" for result in red)))
        yield Notice("unverified", f"the agent's claim that the work is complete is unverified: {reasons}")
        return
    yield Remember(_TURN, {"blocks": blocks + 1, "owed": {task.id: task.title for task in unfinished}})
    if unfinished:
        yield Finding("you say that the work is complete, but these tasks are not", tuple(listing), _ADVICE)
    if unverified:
        yield Finding("you say that the work is complete, but these tasks are not verified", tuple(unverified), _VERIFY)
    for result in red:
        yield gate.objection(result, "you say that the work is complete", "Or say plainly what is not done.")


def _concerns_tasks(prompt: str, world: World) -> bool:
    words = {word.strip(".,:;!?`'\"()").removesuffix(".toml") for word in prompt.lower().replace("/", " ").split()}
    return not words.isdisjoint(("task", "tasks", "backlog", *(task["id"].lower() for task in world.planned_tasks())))


def _unverified(origin: Origin, world: World) -> list[str]:
    """Of handrail's own tasks. Those without a role are a lone agent's, unless its session is about something else."""
    if origin.task or origin.role:
        own = list(filter(None, [world.current_task(origin)]))
    else:
        is_about = (world.recall(origin, _TOPIC, scope="session") or {}).get("tasks", True)
        own = [task for task in world.planned_tasks() if is_about and not task["role"]]
    return [
        f"[{task['status']}] {task['id']}: {task['title']}"
        for task in own
        if task["status"] != "verified" and not world.has_passed_here(task, origin)
    ]


def _tasks(origin: Origin, world: World) -> dict[str, Task]:
    """The session's tasks by id, from its history, then the calls that we saw, then the host's own list."""
    listed = world.tasks()
    past = [] if listed else world.past_tasks()
    todos = (world.recall(origin, _TODOS) or {}).get("list")
    tasks = {task.id: task for task in (_masked(past) if todos is None else (Task(*todo) for todo in todos))}
    for id, (title, status) in (world.recall(origin, _TASKS, scope="session") or {}).items():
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


def trials(settings: Json, world: World) -> Iterator[Trial]:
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
