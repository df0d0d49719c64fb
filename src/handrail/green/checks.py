"""Whether a gate whose script or settings have changed still does its job."""

from collections.abc import Iterator

from handrail.gates.mixed import Mixed, with_texts, without
from handrail.gates.records import CANNOT_FAIL, PROVEN, replaced
from handrail.gates.results import FAILED, GateRun
from handrail.gates.runs import Runs
from handrail.gates.tree import Tree
from handrail.gates.unwritten import prove_on_generated
from handrail.green.sides import Sides
from handrail.model.settings import Defect, Gate
from handrail.model.verdicts import WHOLE
from handrail.model.weakenings import Weakening
from handrail.text.wording import shortened


def hidden_findings(gate: Gate, sides: Sides, runs: Runs, now: GateRun) -> Iterator[Weakening]:
    """What a linter or a type checker finds in the new code under its old settings, and not under the new."""
    settings = sides.settings(gate)
    after = runs.known(gate, Mixed(sides.new, sides.old, settings))
    hidden = [name for name in after.failures if name not in now.failures]
    # Old settings that found nothing in particular may only have been broken, or be about files that have moved.
    if hidden and not after.fault and (hidden != [WHOLE] or not runs.known(gate, sides.old).failures):
        what = "a failure" if hidden == [WHOLE] else "; ".join(shortened(hidden, 2))
        evidence = f"under the former ones, gate {gate.name} finds {what}"
        yield from (Weakening("settings", path, path, evidence, after.output) for path in settings)


def dead_check(
    gate: Gate, sides: Sides, runs: Runs, now: GateRun, paths: list[str], former: Gate
) -> Iterator[Weakening]:
    """The same code is tried under both, so that only the settings differ."""
    if now.status == 0 and now.having(FAILED):
        evidence = f"gate {gate.name} passes though {min(now.having(FAILED))} fails"
    elif evidence := _missed_defect(gate, sides.new, runs) or "":
        old = Mixed(sides.new, sides.old, paths)
        before = runs.known(former, old)
        was_red = before.failures and not before.fault
        if not was_red and _missed_defect(former, old, runs) != "":
            return
    if evidence:
        yield from (Weakening("dead check", path, path, evidence, now.output) for path in paths)


def _missed_defect(gate: Gate, tree: Tree, runs: Runs) -> str | None:
    """Empty if it catches its defects, and None if that cannot be told."""
    planted = {defect.name: each for defect in gate.defect if (each := _with_defect(tree, defect))}
    trying = gate if planted else gate.replace(isolated=True)
    clean = runs.known(trying, tree)
    for name, each in planted.items():
        if set(runs.known(gate, each).failures) <= set(clean.failures):
            return f"gate {gate.name} stays green with its defect: {name}"
    if planted or clean.fault or clean.failures == [WHOLE]:
        return "" if planted else None
    proof = prove_on_generated(trying, tree, runs, clean, lambda _: None)
    return {PROVEN: "", CANNOT_FAIL: f"gate {gate.name}: {proof.reason}"}.get(proof.status)


def _with_defect(tree: Tree, defect: Defect) -> Tree | None:
    """None for one that no longer applies, or that takes a patch or a command."""
    if defect.delete:
        gone = [path for path in tree.entries if f"{path}/".startswith(f"{defect.delete.rstrip('/')}/")]
        return without(tree, gone) if gone else None
    text = replaced(defect, tree.text(defect.file)) if defect.file else defect.content or ""
    return with_texts(tree, {defect.path: text}) if defect.path and text is not None else None
