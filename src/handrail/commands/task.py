"""`handrail task`"""

import os
import time
from pathlib import Path
from typing import Annotated

import tomlkit
import typer

from handrail.commands.output import AsJson, carry_out, print_json, say, show_output, working
from handrail.crew.board import read_board
from handrail.crew.worktrees import crew_folder
from handrail.gates.tree import Tree
from handrail.model.record import Json
from handrail.model.verdicts import UserError
from handrail.policy import read_policy
from handrail.repo.changes import Change
from handrail.repo.project import ROLE_VARIABLE, TASK_VARIABLE, Project, find_project
from handrail.tasks import accept
from handrail.tasks.records import BLOCKED, OPEN, RUNNING, VERIFIED, add_evidence, updating, with_records
from handrail.tasks.schema import read_tasks
from handrail.text.wording import printable

Id = Annotated[str, typer.Argument(metavar="ID", envvar=TASK_VARIABLE, help="The name of its file, without .toml.")]
_PUBLIC = ("id", "status", "title", "role", "after", "waits_for", "attempts", "reason")


def list_(as_json: AsJson = False) -> None:
    """List the tasks and how each stands."""
    project = find_project(".")
    tasks = with_records(project, read_tasks(project, read_policy(project)))
    if as_json:
        print_json(list(map(summary, tasks)))
        return
    width = max((len(task["id"]) for task in tasks), default=0)
    for task in tasks:
        say(f"{task['id']:<{width}}  {task['title']}" + f" ({task['role']})" * bool(task["role"]), task["status"])
        if note := remark(task):
            say(f"  {note}", " ")
    if not tasks:
        say("There are no tasks; `handrail task add` makes one.")


def show(id: Id, as_json: AsJson = False) -> None:
    """Show a task with its evidence."""
    _, _, task = _find(id)
    frozen = [pattern["text"] for pattern in task["frozen"]]
    if as_json:
        print_json(summary(task) | {key: task[key] for key in ("brief", "accept", "evidence")} | {"frozen": frozen})
        return
    say(f"{id}: {task['title']}", task["status"])
    for label, lines in (
        (" ", [*filter(None, [remark(task)]), *task["brief"].strip().splitlines()]),
        ("role", filter(None, [task["role"]])),
        ("after", task["after"]),
        ("frozen", frozen),
        ("accept", task["accept"]),
    ):
        for line in lines:
            say(line, label)
    for entry in task["evidence"]:
        say()
        _show_entry(entry)


def add(
    id: Annotated[str, typer.Argument(metavar="ID", help="The name of its file, without .toml.")],
    title: Annotated[str, typer.Option(metavar="TEXT")],
    commands: Annotated[list[str], typer.Option("--accept", metavar="COMMAND", help="Must pass. Repeatable.")],
    brief: Annotated[str, typer.Option(metavar="TEXT", help="What the agent needs to know.")] = "",
    role: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    after: Annotated[list[str] | None, typer.Option(metavar="ID", help="Must be verified first. Repeatable.")] = None,
    frozen: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Joins the contract. Repeatable.")] = None,
) -> None:
    """Write a new task file."""
    require_person("task add")
    project = find_project(".")
    policy = read_policy(project)
    path = Path(project.root, policy["tasks"]["dir"], f"{id}.toml")
    if "/" in id or path.exists():
        raise UserError(f"there is a task {id} already." if "/" not in id else "a task's id takes no `/`.")
    given = {"role": role, "after": after, "frozen": frozen}
    fields = {"title": title, "brief": brief, "accept": commands} | {
        key: value for key, value in given.items() if value
    }
    text = tomlkit.dumps(fields)
    read_tasks(project, policy, (str(path), text))
    carry_out([Change(path, text)], project, dry_run=False)


def verify(id: Id, as_json: AsJson = False) -> int:
    """Run a task's `accept` commands here. Nothing else makes it verified."""
    project, policy, task = _find(id)
    top = project.top_of(".")
    with working(f"Verifying {id}") as progress:
        is_final = not Path(top).is_relative_to(crew_folder(project))
        record = accept.verify(task, Tree(project, top), policy, is_final=is_final, progress=progress)
    entry = record["evidence"][-1]
    if as_json:
        print_json({"ok": not entry["reason"], "id": id, "status": record["status"], "evidence": entry})
    else:
        _show_entry(entry)
        if entry["kind"] == "checked" and not entry["reason"]:
            say("It passes here. Commit your work: the supervisor verifies it once it is merged.")
    return int(bool(entry["reason"]))


def block(
    id: Id, reason: Annotated[str, typer.Option(metavar="TEXT", help="What is needed, or what is wrong.")]
) -> None:
    """Set a task aside until a person retries it. From a reviewer, this rejects the work."""
    project, policy, task = _find(id)
    role = os.environ.get(ROLE_VARIABLE, "")
    is_review = role != task["role"] and policy["role"].get(role, {}).get("reviews")
    if not reason.strip():
        raise UserError("--reason must say why.")
    if role and not is_review and task["role"] not in (role, None):
        raise UserError(f"{id} belongs to the role {task['role']}. Block your own task, and say there what you need.")
    with updating(project, task) as record:
        if record["status"] == VERIFIED:
            raise UserError(f"{id} is verified already; `handrail task retry {id}` reopens it.")
        if rejects := is_review and record["status"] == RUNNING:
            record["objection"] = printable(reason)
        else:
            record.update(status=BLOCKED, reason=printable(reason))
            add_evidence(record, "blocked", record["reason"], role=role or None)
    say(f"{id}: {reason}", "rejected" if rejects else BLOCKED)


def retry(id: Id) -> None:
    """Reopen a task, with all its attempts. Its evidence stays."""
    require_person("task retry")
    project, _, task = _find(id)
    with updating(project, task) as record:
        if record["status"] == RUNNING and read_board(project)["running"]:
            raise UserError(f"{id} is running.")
        record.update(status=OPEN, reason="", attempts=0, passed_on=None, landing=None)
        add_evidence(record, "reopened")
    say(f"{id}: {task['title']}", OPEN)


def summary(task: Json) -> Json:
    return {key: task[key] for key in _PUBLIC}


def remark(task: Json) -> str:
    is_waiting = task["status"] == OPEN and task["waits_for"]
    return f"waits for {', '.join(task['waits_for'])}" if is_waiting else str(task["reason"])


def require_person(verb: str) -> None:
    if role := os.environ.get(ROLE_VARIABLE):
        raise UserError(
            f"`handrail {verb}` is not for the role {role}. Ask with `handrail task block ID --reason TEXT`."
        )


def _find(id: str) -> tuple[Project, Json, Json]:
    project = find_project(".")
    policy = read_policy(project)
    tasks = {task["id"]: task for task in with_records(project, read_tasks(project, policy))}
    if id not in tasks:
        raise UserError(f"there is no task {id!r}; the tasks are: {', '.join(tasks) or 'none'}.")
    return project, policy, tasks[id]


def _show_entry(entry: Json) -> None:
    facts = [time.strftime("%Y-%m-%d %H:%M", time.localtime(entry["time"])), entry.get("role")]
    facts += [entry.get("attempt") and f"attempt {entry['attempt']}", entry.get("cost") and f"${entry['cost']:.2f}"]
    facts += [
        entry.get("commit") and f"commit {entry['commit'][:12]}",
        entry.get("uncommitted") and "with uncommitted changes",
    ]
    say(", ".join(filter(None, facts)), entry["kind"])
    said = [f"it said: {entry['said']}"] if entry.get("said") else []
    for line in (
        *filter(None, [entry["reason"]]),
        *said,
        *(f"permission denied: {text}" for text in entry.get("denied", ())),
    ):
        say(line, " ")
    for command in entry.get("commands", ()):
        outcome = "timed out" if command["status"] is None else f"exit {command['status']}"
        say(f"$ {command['command']}  [{outcome}]", " ")
        show_output(command["output"] if command["status"] != 0 else command["output"][-3:])
