"""`handrail log`"""

import json
import time
from datetime import datetime
from typing import Annotated

import typer

from handrail.commands.options import open_without_policy
from handrail.commands.output import say, say_plainly
from handrail.history.summary import agent_name, gist
from handrail.model.record import Json
from handrail.model.verdicts import Entry, UserError
from handrail.store.log import Log
from handrail.text import units

SINCE_HELP = "A duration such as 8h, or a date and time such as 2026-03-01T18:00."


def log(
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=SINCE_HELP)] = None,
    guard: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this guard, rule or gate.")] = None,
    session: Annotated[str, typer.Option(metavar="ID", help="Only this session; the start of its id will do.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """List blocks, warnings, waivers, gate runs and internal errors, oldest first."""
    context, wanted, entry = open_without_policy(), set(guard or ()), None
    start = 0 if since is None else moment(since, context.now())
    for each in Log(context.project.state_dir, context.env).entries(start):
        if each.session.startswith(session) and (not wanted or wanted & {each.guard, *each.guard.split(".", 1)}):
            entry = each
            print(json.dumps(as_object(entry))) if as_json else show(entry)
    if not (entry or as_json):
        say("No entry matches." if since or guard or session else "The log is empty.")


def moment(text: str, now: float) -> float:
    if seconds := units.quantity(text.removesuffix("ago"), units.SECONDS):
        return now - seconds
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except ValueError:
        raise UserError(f"--since takes {SINCE_HELP[0].lower()}{SINCE_HELP[1:-1]}, not {text!r}.") from None


def as_object(entry: Entry) -> Json:
    return {key: getattr(entry, key) for key in "time session agent role kind guard message subject".split()}


def show(entry: Entry) -> None:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.time))
    say_plainly("  ".join(filter(None, (entry.guard, when, agent_name(entry)))), entry.kind)
    if entry.subject:
        say_plainly(f"> {entry.subject}", " ")
    for line in gist(entry):
        say_plainly(line, " ")
