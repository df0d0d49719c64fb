"""`handrail prove`"""

from dataclasses import asdict

from handrail.commands.output import AsJson, errors, print_json, say
from handrail.hosts.claude.health import read_wiring
from handrail.policy import read_policy
from handrail.project import Project, find_project
from handrail.prove.guards import Proof, prove_guards
from handrail.units import count


def prove(as_json: AsJson = False) -> int:
    """Send each guard planted violations and near misses, through the installed hooks."""
    return run_proofs(find_project("."), as_json=as_json)


def run_proofs(project: Project, *, as_json: bool = False) -> int:
    policy, wiring = read_policy(project), read_wiring(project)
    with errors.status("Proving the guards"):
        proofs = list(prove_guards(project, policy, wiring))
    statuses = {proof.status for proof in proofs}
    problems = [check.message for check in wiring.checks if "dead" in statuses]
    problems += ["every guard is off, so nothing was proven"] * (statuses == {"off"})
    ok = "proven" in statuses and "dead" not in statuses
    if as_json:
        print_json({"ok": ok, "guards": list(map(asdict, proofs)), "problems": problems})
    else:
        for proof in proofs:
            _show(proof, explained=not wiring.handlers)
        for problem in problems:
            say(problem, "problem")
    return 0 if ok else 1


def _show(proof: Proof, *, explained: bool) -> None:
    violations = sum(trial.violation for trial in proof.trials)
    summary = f"caught {count(violations, 'violation')}, passed {len(proof.trials) - violations} harmless"
    summary += " (it only warns)" * (proof.mode == "warn")
    say(f"{proof.name:<12} {summary if proof.status == 'proven' else ''}".rstrip(), proof.status)
    faults = {trial.fault: trial.name for trial in reversed(proof.trials) if trial.fault and not explained}
    for fault, name in reversed(faults.items()):
        say(f"  {name}: {fault}", " ")
