"""Run each guard's trials through the hooks that are really installed."""

import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from handrail.engine import action_for
from handrail.guards import GUARDS, Trial, load_guard
from handrail.hosts.claude.health import Wiring
from handrail.hosts.claude.rehearsal import Undelivered, deliver
from handrail.hosts.claude.settings import Json
from handrail.live import LiveWorld
from handrail.model import Event, Origin, Verdict
from handrail.project import STATE_DIR_VARIABLE, Project


@dataclass(frozen=True)
class TrialResult:
    name: str
    violation: bool  # False for a near miss
    fault: str | None


@dataclass(frozen=True)
class Proof:
    name: str
    mode: str
    status: str  # proven, dead or off
    trials: list[TrialResult]


def prove_guards(project: Project, policy: Json, wiring: Wiring) -> Iterator[Proof]:
    with ThreadPoolExecutor(4) as pool:
        for name in GUARDS:
            mode = policy[name]["mode"]
            if mode == "off":
                yield Proof(name, mode, "off", [])
                continue
            trials = load_guard(name).trials(policy[name], LiveWorld(project))
            running = [pool.submit(_run_trial, trial, name, mode, project, wiring) for trial in trials]
            results = [future.result() for future in running]
            if not any(result.violation for result in results):
                results.append(TrialResult("any violation", True, "the policy gives this guard nothing to catch"))
            yield Proof(name, mode, "dead" if any(result.fault for result in results) else "proven", results)


def rehearse(events: tuple[Event, ...], project: Project, wiring: Wiring) -> Verdict:
    """The verdict on the last event of a session whose state is thrown away."""
    origin = Origin(str(uuid.uuid4()), "", project.root)
    with tempfile.TemporaryDirectory(prefix="handrail-") as state_dir:
        env = {STATE_DIR_VARIABLE: state_dir}
        verdicts = [deliver(event.replace(origin=origin), wiring, project, env) for event in events]
    return verdicts[-1].replace(notices=tuple(notice for verdict in verdicts for notice in verdict.notices))


def _run_trial(trial: Trial, guard: str, mode: str, project: Project, wiring: Wiring) -> TrialResult:
    try:
        fault = _fault(trial, guard, mode, rehearse(trial.events, project, wiring))
    except Undelivered as error:
        fault = str(error)
    return TrialResult(trial.name, trial.fires, fault)


def _fault(trial: Trial, guard: str, mode: str, verdict: Verdict) -> str | None:
    spoke = f"[handrail: {guard}]" in verdict.message
    if errors := [notice for notice in verdict.notices if "internal error" in notice]:
        return errors[0]
    if not trial.fires:
        return "it was wrongly caught" if spoke else None
    if not spoke:
        return "it was let through"
    expected = action_for(mode, trial.events[-1])
    return None if verdict.action >= expected else f"the hook did not {expected.name.lower()}"
