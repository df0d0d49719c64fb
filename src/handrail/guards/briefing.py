"""briefing: what an agent must not forget is told again at each start and after each compaction."""

from __future__ import annotations

import os
from collections.abc import Iterator

from handrail.guards import Trial
from handrail.model.events import Event, Origin, SessionStart, SubagentStart
from handrail.model.record import Json
from handrail.model.verdicts import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards import Results
    from handrail.guards.world import World


LIMIT = 9_400  # past 10,000 in all, Claude Code shows only a preview
_FOOTER_ROOM, _SMALLEST_CUT = 600, 300
_LISTED = 10


def check(event: Event, settings: Json, world: World) -> Results:
    if parts := list(sections(event.origin, settings, world)):
        yield Context(fit(parts, LIMIT))


def sections(origin: Origin, settings: Json, world: World) -> Iterator[tuple[str, str, int]]:
    """Most important first: what each is and where it can be read in full, its text, and the most room it may take."""
    task, tasks = world.current_task(origin), world.planned_tasks()
    if origin.role:
        yield "your boundary (handrail.toml)", _role(origin.role, task["id"] if task else "ID", settings), 2000
    if origin.role and origin.role in settings["roles"]:
        from handrail.guards.territory import Territory

        frozen = [*Territory(settings, tasks, world.project).frozen, f"{settings['tasks_dir']}/*.toml"]
        yield "the frozen paths (handrail.toml)", f"Frozen for every role: {', '.join(frozen)}", 1500
    where = f"(`handrail task show {task['id']}`)" if task else ""
    if task:
        yield f"the task {where}", _task(task), 2500
        if rejection := last_rejection(task):
            yield f"the last rejection {where}", rejection, 2500
    elif waiting := [each for each in tasks if not origin.role and not each["role"] and each["status"] != "verified"]:
        lines = [f"- {each['id']} [{each['status']}]: {each['title']}" for each in waiting[:_LISTED]]
        head = "Unverified tasks. If you work on one, read `handrail task show ID`, and `handrail task verify` it."
        yield "the tasks (`handrail task list`)", "\n".join((head, *lines)), 2000
    if gates := world.gate_standings():
        yield "the gates (`handrail gate`)", "\n".join(("Gates:", *(f"- {line}" for line in gates))), 1000
    if task and task["brief"].strip():
        yield f"the task's brief {where}", f"The task's brief:\n{task['brief'].strip()}", LIMIT * 100
    for name, text in _files(settings["files"], world):
        yield (
            name,
            f"{name}:\n{text.strip()}" if text is not None else f"{name} cannot be read or does not exist.",
            LIMIT * 100,
        )


def fit(parts: list[tuple[str, str, int]], limit: int) -> str:
    from handrail.text.credentials import mask

    kept, omitted, room = [], [], limit - _FOOTER_ROOM
    # A part is held to its share only if they do not all fit.
    is_tight = sum(_length(text) + 2 for _, text, _ in parts) > room
    for name, whole, share in parts:
        text = "".join(char for char in mask(whole[: limit * 2]) if char.isprintable() or char in "\n\t")
        allowed = min(room, share) if is_tight else room
        if _length(text) > allowed:
            omitted.append(f"the rest of {name}" if allowed >= _SMALLEST_CUT else name)
            if allowed < _SMALLEST_CUT:
                continue
            text = text.encode("utf-16-le")[: (allowed - 1) * 2].decode("utf-16-le", errors="ignore") + "…"
        kept.append(text)
        room -= _length(text) + 2
    listing = ", ".join(omitted[:6])[:400] + f" and {len(omitted) - 6} more" * (len(omitted) > 6)
    return "\n\n".join((*kept, *[f"Left out for lack of room: {listing}."] * bool(omitted)))


def last_rejection(task: Json) -> str:
    entry = next(
        (each for each in reversed(task["evidence"]) if each["kind"] in ("rejected", "refuted", "verified")), None
    )
    if not entry or entry["kind"] == "verified":
        return ""
    output = [line for command in entry.get("commands", ()) if command["status"] != 0 for line in command["output"]]
    denied = [f"Not permitted: {text}" for text in entry.get("denied", ())[:5]]
    return "\n".join((f"It was last rejected: {entry['reason']}", *(f"  | {line}" for line in output), *denied))


def _role(name: str, task_id: str, settings: Json) -> str:
    if (role := settings["roles"].get(name)) is None:
        return f"Your role is {name}, which the policy does not know, so you may write nothing. Tell the user."
    own, shared = (", ".join(pattern["text"] for pattern in each) for each in (role["writes"], settings["shared"]))
    text = f"Your role is {name}. You may write {own or 'no file of the project'}"
    text += f", and like every role {shared}" * bool(shared) + ". Ignored build output and the temp folder are free. "
    purpose = "To reject the work under review" if role["reviews"] else "To ask for a change anywhere else"
    return f"{text}{purpose}, run `handrail task block {task_id} --reason TEXT` and stop."


def _task(task: Json) -> str:
    lines = [f"The current task is {task['id']} [{task['status']}]: {task['title']}"]
    lines += [f"It is blocked: {task['reason']}"] * (task["status"] == "blocked")
    lines += [f"It is accepted when these pass, which `handrail task verify {task['id']}` checks:"]
    return "\n".join((*lines, *(f"  $ {command}" for command in task["accept"])))


def _files(names: list[str], world: World) -> Iterator[tuple[str, str | None]]:
    """From the agent's worktree, or else from the main checkout."""
    for name in names:
        from glob import glob

        folders = (world.home, world.project.root)
        matches = ((top, glob(os.path.expanduser(name), root_dir=top, recursive=True)) for top in folders)
        top, found = next((match for match in matches if match[1]), ("", []))
        yield from ((each, world.read(os.path.join(top, each))) for each in sorted(found))
        yield from [(name, None)] * (not found)


def _length(text: str) -> int:
    return len(text.encode("utf-16-le", errors="replace")) // 2  # as JavaScript counts


def trials(settings: Json, world: World) -> Iterator[Trial]:
    origin = Origin(role=next(iter(settings["roles"]), "handrail-planted"))
    yield Trial("the start of a session with a role", True, (SessionStart(origin),))
    yield Trial("the same after a compaction", True, (SessionStart(origin, compacted=True),))
    yield Trial("the start of a subagent", True, (SubagentStart(origin),))
