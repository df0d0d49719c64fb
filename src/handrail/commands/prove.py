"""`handrail prove`"""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

import typer

from handrail.commands import db
from handrail.commands.options import AsJson, Hosts, open_context
from handrail.commands.output import pick, print_json, say, show_output, working
from handrail.gates.proofs import GateProof
from handrail.gates.records import PROVEN
from handrail.hosts.git.install import too_old
from handrail.hosts.health import switched_off_here
from handrail.model.context import Context
from handrail.model.settings import Defect
from handrail.model.verdicts import UserError
from handrail.policy.postgres import configured_checks
from handrail.prove.commits import COMMIT, prove_commits
from handrail.prove.gates import prove_gate, share_out
from handrail.prove.guards import guard_names, prove_guards
from handrail.prove.record import note_proofs
from handrail.prove.results import Proof
from handrail.prove.snapshots import SNAPSHOTS
from handrail.service.setup import NOT_HOOKED_YET, Setup, awaits_first_session, chosen_setups, setups_in_use
from handrail.tasks.files import read_tasks
from handrail.text.units import count


def prove(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Only these guards or gates.")] = None,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Prove only the I-th of N shares.")] = "1/1",
    host: Hosts = None,
    as_json: AsJson = False,
) -> int:
    """Plant what each guard and gate is there to catch, and see that it does."""
    context, (index, shards) = open_context(), _shard(shard)
    policy = context.policy
    read_tasks(context)
    guards, gates, notes = guard_names(context), [f"gate.{name}" for name in policy.gate], []
    is_asked_for = any(name.partition(".")[0] == "db" for name in names or ()) and "db" not in policy.gate
    checks = [
        f"db.{name}" for name in configured_checks(policy.postgres or (db.prepare(context) if is_asked_for else None))
    ]
    if names:
        known = [*guards, *gates, *checks]
        picked = pick([each for name in names for each in _meant(name, known)], known, "guard or gate")
        guards, gates, checks = ([name for name in group if name in picked] for group in (guards, gates, checks))
    elif (gates or checks) and not (host or setups_in_use(context)):
        guards, notes = [], ["no hooks are installed here, so the guards were not tried"]
    share = share_out({name: gate for name, gate in policy.gate.items() if f"gate.{name}" in gates}, index, shards)
    if index > 1:
        guards, checks = [], []
        if not share:
            notes.append("nothing falls to this shard")
    return run_proofs(context, chosen_setups(context, host or ()), guards, share, notes, checks, as_json=as_json)


def run_proofs(
    context: Context,
    setups: list[Setup],
    guards: list[str],
    share: dict[str, list[Defect]],
    notes: list[str],
    checks: Sequence[str] = (),
    *,
    as_json: bool = False,
) -> int:
    problems = []
    proofs: list[Proof] = []
    for setup in setups if set(guards) - {COMMIT} else ():
        wiring, title = setup.wiring(), setup.host.title
        with working(f"Proving the guards under {title}"):
            made = list(prove_guards(setup, wiring, guards))
        proofs += made
        problems += [check.message for check in wiring.checks if any(proof.status == "dead" for proof in made)]
        notes = [*notes, *(setup.adapter.steps_left(context, wiring) if wiring.handlers else ())]
        if wiring.handlers:
            problems += switched_off_here(context, wiring)
            notes += setup.adapter.blind_spots(context)
        for proof in () if as_json else made:
            _show_guard(proof, f" under {title}" if len(setups) > 1 else "", explained=not wiring.handlers)
    if COMMIT in guards and awaits_first_session(context, setups):
        notes = [*notes, NOT_HOOKED_YET]
    elif COMMIT in guards:
        problems += filter(None, [too_old(context)])
        proofs.append(prove_commits(context))
        if not as_json:
            _show_guard(proofs[-1], "", explained=False)
    gates = []
    for name, defects in share.items():
        with working(f"Proving {name}") as progress:
            gates.append(prove_gate(context, context.policy.gate[name], defects, progress))
        if not as_json:
            show_gate("gate", gates[-1])
    database = _prove_database(context, checks) if checks else []
    for check in () if as_json else database:
        show_gate("db", check)

    dead_last = sorted(proofs, key=lambda each: each.status == "dead")  # under any host
    found = {each.name: each.status for each in dead_last}
    note_proofs(context, found | {f"db.{each.name}": each.status for each in database})
    guarding = [proof for proof in proofs if proof.name != SNAPSHOTS or proof.status != PROVEN] or proofs
    statuses = {proof.status for proof in guarding} | {proof.status for proof in (*gates, *database)}
    if statuses == {"off"}:
        problems.append("every guard is off, so nothing was proven")
    ok = statuses <= {PROVEN, "off"} and not problems
    if as_json:
        listed = {"guards": list(map(asdict, proofs)), "gates": list(map(asdict, gates))}
        listed["postgres"] = list(map(asdict, database))
        print_json({"ok": ok, **listed, "problems": problems, "notes": notes})
    else:
        for label, texts in (("problem", problems), ("note", notes)):
            for text in texts:
                say(text, label)
    return 0 if ok else 1


def _meant(name: str, known: list[str]) -> list[str]:
    """`db` stands for all the database checks, and for a gate of that name."""
    return [each for each in known if name == "db" and (each.startswith("db.") or each == "gate.db")] or [name]


def _prove_database(context: Context, checks: Sequence[str]) -> list[GateProof]:
    settings, names = db.prepare(context), [name.removeprefix("db.") for name in checks]
    from handrail.prove.database import prove_checks

    with working("Proving the database checks") as progress:
        return prove_checks(context, settings, names, context.env.get(db.DSN_VARIABLE), progress)


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not (found and 1 <= int(found[1]) <= int(found[2])):
        raise UserError(f"--shard takes I/N with I from 1 to N, such as 2/4, not {text!r}.")
    return int(found[1]), int(found[2])


def _show_guard(proof: Proof, where: str, *, explained: bool) -> None:
    violations = sum(trial.violation for trial in proof.trials)
    summary = f"caught {count(violations, 'violation')}, passed {len(proof.trials) - violations} harmless"
    if proof.name == SNAPSHOTS:
        summary = f"lost {count(violations, 'file')}, and brought back each"
    if proof.mode == "warn":
        summary += " (it only warns)"
    say(f"{proof.name:<12} {summary if proof.status == PROVEN else ''}".rstrip() + where, proof.status)
    faults = {trial.fault: trial.name for trial in reversed(proof.trials) if trial.fault and not explained}
    for fault, name in reversed(faults.items()):
        say(f"  {name}: {fault}", " ")


def show_gate(kind: str, proof: GateProof) -> None:
    say(f"{f'{kind}.{proof.name}':<12} {proof.reason}".rstrip(), proof.status)
    show_output(proof.output)
    for defect in proof.defects:
        say(f"  {defect.name}: {defect.reason}", " ")
        show_output(defect.output[-8:])
