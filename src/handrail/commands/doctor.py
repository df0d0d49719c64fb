"""`handrail doctor`"""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from handrail.commands.hosts import Hosts, chosen
from handrail.commands.output import AsJson, print_json, say
from handrail.gates.records import PROVEN, Records
from handrail.hosts.adapter import Adapter, Undelivered, Wiring
from handrail.hosts.checks import Check, Status
from handrail.hosts.git import install as git
from handrail.model.events import Origin, SessionStart
from handrail.model.record import Json
from handrail.policy import PolicyError, policy_in_force, read_policy
from handrail.prove.stage import Stage
from handrail.repo.project import Project, find_project
from handrail.store import Store, StoreError
from handrail.store.log import Log
from handrail.tasks.schema import read_tasks
from handrail.text.units import duration

_RECENT_SECONDS = 7 * 86400
_ERRORS_SHOWN = 5
_LOCK_SECONDS = 60  # well past what the commit hook may take


def doctor(host: Hosts = None, as_json: AsJson = False) -> int:
    """Look for the ways in which hooks vanish, and show the last event and recent internal errors."""
    project, now = find_project("."), time.time()
    try:
        policy = read_policy(project)
        found = Path(project.policy_file).exists()
        checks = [
            Check(Status.ok, f"{project.policy_file} is valid" if found else "no policy file: the defaults apply")
        ]
        if held := Path(project.state_dir).is_dir() and policy_in_force(project)[1]:
            checks = [Check(Status.problem, held)]
    except PolicyError:
        policy, problem = policy_in_force(project)
        checks = [Check(Status.problem, str(problem))]

    last_event, errors = None, Log(project.state_dir).errors_told()
    with closing(Store(project.state_dir)) as store:
        try:
            if Path(store.path).exists() or Path(project.state_dir).is_file():
                last_event = store.last_event()
                errors |= {entry.message: entry.time for entry in store.entries("error", now - _RECENT_SECONDS)}
        except StoreError as error:
            checks.append(Check(Status.problem, str(error)))

    wirings = {adapter: adapter.read_wiring(project) for adapter in chosen(project, host)}
    for adapter, wiring in wirings.items():
        checks += [*adapter.diagnose(project, wiring, policy, last_event), *_try_hook(project, adapter, wiring)]
    if project.git_dir and any(wiring.handlers for wiring in wirings.values()) and git.is_wanted(policy):
        checks += git.diagnose(project)
    checks += [
        *git.stale_locks(project, now - _LOCK_SECONDS),
        *_gate_checks(project, policy),
        *_task_checks(project, policy),
    ]
    if last_event:
        checks.append(Check(Status.ok, f"the last event arrived {duration(now - last_event)} ago"))
    else:
        checks.append(Check(Status.warning, "no event has arrived yet"))
    recent = sorted((when, message) for message, when in errors.items() if now - when < _RECENT_SECONDS)[
        -_ERRORS_SHOWN:
    ]
    checks += [
        Check(Status.warning, f"internal error {duration(now - when)} ago: {message}") for when, message in recent
    ]

    ok = all(check.status is not Status.problem for check in checks)
    if as_json:
        listed = [{"time": when, "message": message} for when, message in recent]
        print_json({"ok": ok, "checks": list(map(asdict, checks)), "last_event": last_event, "errors": listed})
    else:
        for check in checks:
            say(check.message, check.status)
    return 0 if ok else 1


def _task_checks(project: Project, policy: Json) -> Iterator[Check]:
    try:
        read_tasks(project, policy)
    except PolicyError as error:
        yield Check(Status.problem, str(error))


def _gate_checks(project: Project, policy: Json) -> Iterator[Check]:
    for name, gate in policy["gate"].items():
        if (standing := Records(project, name).standing(gate, Path(project.top_of(".")))) != PROVEN:
            yield Check(
                Status.warning, f"gate {name} is not proven able to fail ({standing}); see `handrail prove {name}`"
            )
        if "done" in gate["when"] and policy["false_done"]["mode"] == "off":
            yield Check(Status.warning, f"false_done is off, so no claim has to pass gate {name}")


def _try_hook(project: Project, adapter: Adapter, wiring: Wiring) -> Iterator[Check]:
    if wiring.handlers:
        try:
            with Stage(project, adapter, wiring) as stage:
                stage.rehearse((SessionStart(Origin()),))
            yield Check(Status.ok, f"the hook command of {adapter.title} runs; `handrail prove` tries each guard")
        except Undelivered as error:
            yield Check(Status.problem, f"{error}; run `handrail init --host {adapter.name}`")
