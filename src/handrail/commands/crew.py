"""`handrail crew`"""

import os
import signal
import time
from typing import Annotated

import typer
from rich.live import Live
from rich.table import Table
from rich.text import Text

from handrail.commands.output import AsJson, complain, console, label_text, print_json, say
from handrail.commands.task import remark, require_person, summary
from handrail.crew import Plan
from handrail.crew.board import read_board, sole_runner
from handrail.crew.preflight import obstacles
from handrail.crew.runner import Crew
from handrail.model.record import Json
from handrail.model.verdicts import UserError
from handrail.policy import read_policy
from handrail.repo.project import SLOT_VARIABLE, Project, find_project
from handrail.tasks.records import RUNNING, VERIFIED, with_records
from handrail.tasks.schema import read_tasks
from handrail.text import units
from handrail.text.wording import printable


def run(
    time_limit: Annotated[str | None, typer.Option(metavar="TIME", help="Stop after this long, as in 8h.")] = None,
    cost_limit: Annotated[float | None, typer.Option(metavar="USD", min=0.01, help="Stop at this cost.")] = None,
) -> int:
    """Have the roles work through the tasks, and land only what the supervisor has seen pass."""
    require_person("crew run")
    project = find_project(".")
    policy = read_policy(project)
    settings = policy["crew"]
    if time_limit and not units.quantity(time_limit, units.SECONDS):
        raise UserError(f"--time-limit takes a duration such as 30m or 8h, not {time_limit!r}.")
    settings["time_limit"] = units.quantity(time_limit or "", units.SECONDS) or settings["time_limit"]
    settings["cost_limit"] = cost_limit or settings["cost_limit"]
    plan = Plan(project, policy, read_tasks(project, policy), say)
    os.environ[SLOT_VARIABLE] = "0"  # for the supervisor's own checks
    for how in (signal.SIGINT, signal.SIGTERM):  # a shell starts a background job with the first ignored
        signal.signal(how, signal.default_int_handler)
    try:
        with sole_runner(project) as board:
            if found := obstacles(plan, board):
                for obstacle in found:
                    complain(obstacle)
                return 2
            limits = f"{units.duration(settings['time_limit'])} and ${settings['cost_limit']:.2f}"
            say(f"landing on {settings['branch']}, for at most {limits}", "crew")
            early_end = Crew(plan, board).run()
    except KeyboardInterrupt:
        early_end = "interrupted"
    tasks = with_records(project, plan.tasks)
    say()
    console.print(_table(project, plan.tasks))
    if early_end:
        say(f"{early_end}. `handrail crew run` goes on from here.", "stopped")
    return int(any(task["status"] != VERIFIED for task in tasks))


def status(
    once: Annotated[bool, typer.Option("--once", help="Do not keep it up to date.")] = False, as_json: AsJson = False
) -> None:
    """Show what each task is at. In a terminal the table stays live while a crew runs."""
    project = find_project(".")
    tasks = read_tasks(project, read_policy(project))
    if as_json:
        board = read_board(project)
        listed = [summary(task) | {"activity": _activity(task, board)} for task in with_records(project, tasks)]
        print_json({"running": board["running"], "cost": board["cost"], "tasks": listed})
    elif once or not console.is_terminal:
        console.print(_table(project, tasks))
    else:
        with Live(console=console, get_renderable=lambda: _table(project, tasks), refresh_per_second=1):
            while read_board(project)["running"]:
                time.sleep(1)


def _table(project: Project, tasks: dict[str, Json]) -> Table:
    board, standing = read_board(project), with_records(project, tasks)
    verified = sum(task["status"] == VERIFIED for task in standing)
    runner = f"process {board['pid']} is running" if board["running"] else "no crew is running"
    caption = f"{verified} of {len(standing)} verified, ${board['cost']:.2f} spent, {runner}"
    table = Table(
        "task",
        "role",
        "status",
        "rejected",
        "",
        box=None,
        pad_edge=False,
        caption=caption,
        caption_justify="left",
        min_width=len(caption),
    )
    for task in standing:
        note = (
            _activity(task, board)
            or "interrupted; `handrail crew run` goes on" * (task["status"] == RUNNING and not board["running"])
            or remark(task)
            or ("" if task["role"] or task["status"] == VERIFIED else "has no role")
        )
        cells = (task["id"], task["role"] or "", str(task["attempts"] or ""), note[:200] or task["title"])
        id, role, attempts, note_text = (Text(printable(cell)) for cell in cells)
        table.add_row(id, role, label_text(task["status"]), attempts, note_text)
    return table


def _activity(task: Json, board: Json) -> str:
    doing = board["doing"].get(task["id"])
    return f"{doing['activity']} ({units.duration(time.time() - doing['since'])})" if doing else ""
