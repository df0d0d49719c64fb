"""`handrail report`"""

import os
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from handrail.commands.log import SINCE_HELP, as_object, moment
from handrail.commands.output import AsJson, print_json, reading, say
from handrail.commands.replay import PolicyFile, Transcripts, open_replay, policy_from, require_events
from handrail.commands.task import summary
from handrail.history.controls import controls
from handrail.history.night import Night, Report, gist
from handrail.model.record import Json
from handrail.model.verdicts import UserError
from handrail.policy import PolicyError, policy_in_force, read_policy
from handrail.repo.files import write_atomically
from handrail.repo.project import Project, find_project
from handrail.store.log import Log
from handrail.tasks.records import with_records
from handrail.tasks.schema import read_tasks
from handrail.text.units import count

_DEFAULT_FILE, _DEFAULT_SINCE = "handrail-report.html", "24h"


def report(
    paths: Transcripts = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", show_default=_DEFAULT_FILE)] = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=SINCE_HELP, show_default=_DEFAULT_SINCE)] = None,
    replay: Annotated[bool, typer.Option("--replay", help="Report on a replay, and not on the log.")] = False,
    policy_file: PolicyFile = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if a person is needed.")] = False,
    as_json: AsJson = False,
) -> int:
    """Write one HTML page for the morning after."""
    project = find_project(".")
    if replay or paths or policy_file:
        made = _from_replay(project, policy_from(project, policy_file), paths, moment(since) if since else 0)
    else:
        made = _from_log(project, moment(since or _DEFAULT_SINCE))
    if output := output or (None if check or as_json else Path(_DEFAULT_FILE)):
        from handrail.history.page import render  # Jinja would slow every other command's start

        if str(output) == "-" or (output.exists() and not output.is_file()):
            print(render(made)) if str(output) == "-" else output.write_text(render(made), encoding="utf-8")
            return int(check and bool(made.needs))
        output.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(str(output), render(made))
    _print_json(made) if as_json else _print(made, output)
    return int(check and bool(made.needs))


def _from_log(project: Project, since: float) -> Report:
    """A broken policy or store is just what the reader must hear of, so neither stops the report."""
    night, log, problems, notes, fired = Night(is_replay=False), Log(project.state_dir), [], [], {}
    try:
        policy = read_policy(project)
    except PolicyError:
        policy, problem = policy_in_force(project)
        problems.append(str(problem))
    try:
        older = 0
        for entry in log.entries(0):
            night.add(entry) if entry.time >= since else (older := older + 1)
        notes += [f"The log has {older:,} older entries; --since reaches further back."] * bool(older)
        fired, last = log.last_fired(), log.last_event()
        if (last or 0) < since:
            problems.append(f"No event was received{' in this period' * bool(last)}. Run `handrail doctor`.")
    except UserError as error:
        problems.append(str(error))
    tasks = []
    try:
        tasks = with_records(project, read_tasks(project, policy))
    except PolicyError as error:
        problems.append(str(error))
    listed = list(controls(project, policy, fired))
    return Report(os.path.basename(project.root), since, time.time(), night, listed, tasks, problems, notes)


def _from_replay(project: Project, policy: Json, paths: list[Path] | None, since: float) -> Report:
    run, night = open_replay(project, policy, paths), Night(is_replay=True)
    with reading("Replaying", run.size) as advance:
        for entry in (each for each in run.entries(advance) if each.time >= since):
            night.add(entry)
    require_events(run)
    start, end = run.span or (0, 0)
    notes = [f"What the guards would have done to {count(run.examined['calls'], 'call')}. Nothing was really blocked."]
    listed = list(controls(project, policy, night.last_fired))
    problems = ["The transcripts hold no event in this period."] * (end < since)
    name, start = os.path.basename(project.root), max(start, since)
    return Report(name, start, max(start, end), night, listed, [], problems, notes, run.gaps)


def _print(made: Report, output: Path | None) -> None:
    for text in made.problems:
        say(text, "problem")
    for group in list(made.night.urgent.values())[-20:]:
        say(f"{group.title} ({count(group.count, 'time')}): {' '.join(gist(group.last))}", "problem")
    say(f"{count(made.night.kinds.total(), 'decision')}; {made.needs or 'none'} for a person to look at.")
    if output:
        say(str(output), "written")


def _print_json(made: Report) -> None:
    needs = [as_object(group.last) | {"count": group.count} for group in made.night.urgent.values()]
    print_json(
        {
            "ok": not made.needs,
            "problems": made.problems,
            "needs": needs,
            "guards": made.night.by_guard,
            "controls": list(map(asdict, made.controls)),
            "tasks": list(map(summary, made.tasks)),
        }
    )
