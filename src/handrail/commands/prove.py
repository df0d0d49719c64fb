"""`handrail prove`"""

import re
from dataclasses import asdict
from typing import Annotated

import typer

from handrail.commands.output import AsJson, pick, print_json, say, show_output, working
from handrail.gates.records import PROVEN
from handrail.gates.tree import Tree
from handrail.hosts.claude.health import read_wiring
from handrail.hosts.claude.host import Claude
from handrail.model import Json, UserError
from handrail.policy import read_policy
from handrail.project import Project, find_project
from handrail.prove.gates import GateProof, prove_gate, share_out
from handrail.prove.guards import COMMIT, Proof, guard_names, prove_guards
from handrail.tasks.schema import read_tasks
from handrail.units import count


def prove(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Only these guards or gates.")] = None,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Prove only the I-th of N shares.")] = "1/1",
    as_json: AsJson = False,
) -> int:
    """Plant what each guard and gate is there to catch, and see that it does."""
    project, (index, shards) = find_project("."), _shard(shard)
    policy = read_policy(project)
    read_tasks(project, policy)
    guards, gates, notes = guard_names(project, policy), [f"gate.{name}" for name in policy["gate"]], []
    if names:
        chosen = pick(names, [*guards, *gates], "guard or gate")
        guards, gates = ([name for name in group if name in chosen] for group in (guards, gates))
    elif gates and read_wiring(project).is_bare and not Claude().was_installed(project):
        guards, notes = [], ["no hooks are installed here, so only the gates were tried"]
    share = share_out({name: gate for name, gate in policy["gate"].items() if f"gate.{name}" in gates}, index, shards)
    if index > 1:
        guards, notes = [], [*notes, *["nothing falls to this shard"] * (not share)]
    return run_proofs(project, policy, guards, share, notes, as_json=as_json)


def run_proofs(
    project: Project,
    policy: Json,
    guards: list[str],
    share: dict[str, list[Json]],
    notes: list[str],
    *,
    as_json: bool = False,
) -> int:
    wiring, top = read_wiring(project), project.top_of(".")
    with working("Proving the guards"):
        proofs = list(prove_guards(project, policy, wiring, guards))
    for proof in () if as_json else proofs:
        _show_guard(proof, explained=not wiring.handlers and proof.name != COMMIT)
    gates = []
    for name, defects in share.items():
        with working(f"Proving {name}") as progress:
            gates.append(prove_gate(policy["gate"][name], defects, Tree(project, top), policy, progress))
        if not as_json:
            _show_gate(gates[-1])

    statuses = {proof.status for proof in proofs} | {proof.status for proof in gates}
    problems = [check.message for check in wiring.checks if "dead" in statuses]
    problems += ["every guard is off, so nothing was proven"] * (statuses == {"off"})
    ok = statuses <= {PROVEN, "off"} and not problems
    if as_json:
        listed = {"guards": list(map(asdict, proofs)), "gates": list(map(asdict, gates))}
        print_json({"ok": ok, **listed, "problems": problems, "notes": notes})
    else:
        for label, texts in (("problem", problems), ("note", notes)):
            for text in texts:
                say(text, label)
    return 0 if ok else 1


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not (found and 1 <= int(found[1]) <= int(found[2])):
        raise UserError(f"--shard takes I/N with I from 1 to N, such as 2/4, not {text!r}.")
    return int(found[1]), int(found[2])


def _show_guard(proof: Proof, *, explained: bool) -> None:
    violations = sum(trial.violation for trial in proof.trials)
    summary = f"caught {count(violations, 'violation')}, passed {len(proof.trials) - violations} harmless"
    summary += " (it only warns)" * (proof.mode == "warn")
    say(f"{proof.name:<12} {summary if proof.status == PROVEN else ''}".rstrip(), proof.status)
    faults = {trial.fault: trial.name for trial in reversed(proof.trials) if trial.fault and not explained}
    for fault, name in reversed(faults.items()):
        say(f"  {name}: {fault}", " ")


def _show_gate(proof: GateProof) -> None:
    say(f"{f'gate.{proof.name}':<12} {proof.reason}".rstrip(), proof.status)
    show_output(proof.output)
    for defect in proof.defects:
        say(f"  {defect.name}: {defect.reason}", " ")
        show_output(defect.output[-8:])
