"""`handrail crew`"""

import signal
import time
from typing import Annotated

import typer
from rich.live import Live
from rich.table import Table
from rich.text import Text

from handrail.commands.options import AsJson, open_context
from handrail.commands.output import complain, console, label_text, print_json, say
from handrail.commands.task import remark, require_person, task_object
from handrail.crew.board import BoardState, is_running, read_board, sole_runner
from handrail.crew.plan import Plan
from handrail.crew.preflight import obstacles
from handrail.crew.runner import Crew
from handrail.model.context import Context
from handrail.model.tasks import RUNNING, VERIFIED, PlannedTask, TaskFile
from handrail.model.verdicts import UserError
from handrail.repo.project import SLOT_VARIABLE
from handrail.tasks.files import read_tasks
from handrail.tasks.records import with_records
from handrail.text import units
from handrail.text.wording import printable


def run(
    time_limit: Annotated[str | None, typer.Option(metavar="TIME", help="Stop after this long, as in 8h.")] = None,
    cost_limit: Annotated[float | None, typer.Option(metavar="USD", min=0.01, help="Stop at this cost.")] = None,
) -> int:
    """Have the roles work through the tasks, and land only what the supervisor has seen pass."""
    context = open_context()
    require_person("crew run", context.env)
    seconds = units.quantity(time_limit or "", units.SECONDS)
    if time_limit and not seconds:
        raise UserError(f"--time-limit takes a duration such as 30m or 8h, not {time_limit!r}.")
    settings = context.policy.crew
    settings = settings.replace(time_limit=seconds or settings.time_limit, cost_limit=cost_limit or settings.cost_limit)
    env = context.env.replace(variables={**context.env.variables, SLOT_VARIABLE: "0"})  # for the supervisor's checks
    context = context.replace(policy=context.policy.replace(crew=settings), env=env).at(context.project.root)
    plan = Plan(context, read_tasks(context), say)
    for how in (signal.SIGINT, signal.SIGTERM):  # a shell starts a background job with the first ignored
        signal.signal(how, signal.default_int_handler)
    try:
        with sole_runner(context) as board:
            if found := obstacles(plan, board):
                for obstacle in found:
                    complain(obstacle)
                return 2
            limits = f"{units.duration(settings.time_limit)} and ${settings.cost_limit:.2f}"
            say(f"landing on {settings.branch}, for at most {limits}", "crew")
            early_end = Crew(plan, board).run()
    except KeyboardInterrupt:
        early_end = "interrupted"
    tasks = with_records(context, plan.tasks)
    say()
    console.print(_table(context, plan.tasks))
    if early_end:
        say(f"{early_end}. `handrail crew run` goes on from here.", "stopped")
    return int(any(task.status != VERIFIED for task in tasks))


def status(
    once: Annotated[bool, typer.Option("--once", help="Do not keep it up to date.")] = False, as_json: AsJson = False
) -> None:
    """Show what each task is at. In a terminal the table stays live while a crew runs."""
    context = open_context()
    tasks = read_tasks(context)
    if as_json:
        board = read_board(context)
        planned = with_records(context, tasks)
        listed = [task_object(task) | {"activity": _activity(task, board, context.now())} for task in planned]
        print_json({"running": is_running(context), "cost": board.cost, "tasks": listed})
    elif once or not console.is_terminal:
        console.print(_table(context, tasks))
    else:
        with Live(console=console, get_renderable=lambda: _table(context, tasks), refresh_per_second=1):
            while is_running(context):
                time.sleep(1)


def _table(context: Context, tasks: dict[str, TaskFile]) -> Table:
    board, standing, has_runner = read_board(context), with_records(context, tasks), is_running(context)
    verified = sum(task.status == VERIFIED for task in standing)
    runner = f"process {board.pid} is running" if has_runner else "no crew is running"
    caption = f"{verified} of {len(standing)} verified, ${board.cost:.2f} spent, {runner}"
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
        note = _activity(task, board, context.now()) or _note(task, has_runner=has_runner)
        cells = (task.id, task.role or "", str(task.record.attempts or ""), note[:200] or task.title)
        id, role, attempts, note_text = (Text(printable(cell)) for cell in cells)
        table.add_row(id, role, label_text(task.status), attempts, note_text)
    return table


def _note(task: PlannedTask, *, has_runner: bool) -> str:
    if task.status == RUNNING and not has_runner:
        return "interrupted; `handrail crew run` goes on"
    return remark(task) or ("" if task.role or task.status == VERIFIED else "has no role")


def _activity(task: PlannedTask, board: BoardState, now: float) -> str:
    doing = board.doing.get(task.id)
    return f"{doing.activity} ({units.duration(now - doing.since)})" if doing else ""
