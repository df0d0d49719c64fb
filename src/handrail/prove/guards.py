"""Run each guard's trials through the hooks that are really installed."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from handrail.engine import action_for
from handrail.guards import Trial, configured, load_guard
from handrail.hosts.adapter import Adapter, Undelivered, Unsupported, Wiring
from handrail.hosts.git.install import is_wanted
from handrail.live.disk import DiskWorld
from handrail.model.record import Json
from handrail.model.verdicts import Verdict
from handrail.prove import TrialResult
from handrail.prove.commits import try_commits
from handrail.prove.stage import Stage
from handrail.repo.project import Project
from handrail.text.wording import printable

COMMIT = "commit"  # git's hook, which is proven like a guard


@dataclass(frozen=True)
class Proof:
    name: str
    mode: str
    status: str  # proven, dead or off
    trials: list[TrialResult]
    host: str


def guard_names(project: Project, policy: Json) -> list[str]:
    names = [name for name, module, _ in configured(policy) if module != "gate"]
    return names + [COMMIT] * bool(project.git_dir and is_wanted(policy))


def prove_guards(project: Project, policy: Json, adapter: Adapter, wiring: Wiring, names: list[str]) -> Iterator[Proof]:
    with Stage(project, adapter, wiring) as stage, ThreadPoolExecutor(4) as pool:
        world = DiskWorld(stage.understudy, policy, adapter.host, project.root)
        for name, module, settings in (guard for guard in configured(policy) if guard[0] in names):
            mode = settings["mode"]
            if mode == "off":
                yield Proof(name, mode, "off", [], adapter.name)
                continue
            running = [
                pool.submit(_run_trial, trial, name, mode, stage)
                for trial in load_guard(module).trials(settings, world)
            ]
            results = [result for future in running if (result := future.result())]
            if not any(result.violation for result in results):
                results.append(TrialResult("any violation", True, "the policy gives this guard nothing to catch"))
            yield _proof(name, mode, results, adapter.name)


def prove_commits(project: Project, policy: Json) -> Proof:
    return _proof(COMMIT, "block", try_commits(project, project.top_of("."), policy), "git")


def _proof(name: str, mode: str, results: list[TrialResult], host: str) -> Proof:
    return Proof(name, mode, "dead" if any(result.fault for result in results) else "proven", results, host)


def _run_trial(trial: Trial, guard: str, mode: str, stage: Stage) -> TrialResult | None:
    try:
        fault = _fault(trial, guard, mode, stage.rehearse(trial.events, trial.plant))
    except Unsupported:
        return None
    except Undelivered as error:
        fault = str(error)
    return TrialResult(printable(trial.name), trial.fires, fault and printable(fault))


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
