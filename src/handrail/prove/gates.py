"""Show that a gate can fail: green, plant, red, revert, green, in a copy of the project."""

import os
from collections.abc import Callable, Iterator

from handrail.gates.dependencies import installed_folders
from handrail.gates.isolation import HOW_TO_LET_IN
from handrail.gates.proofs import DefectProof, GateProof
from handrail.gates.records import BROKEN, CANNOT_FAIL, GENERATED, PROVEN, STALE, WORST_FIRST, GateRecords, inputs_of
from handrail.gates.results import GateRun
from handrail.gates.runs import Runs, lock_of, run_gate
from handrail.gates.tree import Tree
from handrail.gates.workspace import SetupFailed
from handrail.model.context import Context
from handrail.model.settings import Defect, Gate
from handrail.model.verdicts import WHOLE
from handrail.prove.defects import DoesNotApply, Planter
from handrail.repo.project import CLUTTER
from handrail.text.wording import printable


def share_out(gates: dict[str, Gate], index: int, shards: int) -> dict[str, list[Defect]]:
    """The defects of each gate that fall to one shard. A gate without any falls to a shard too."""
    work = [(name, defects) for name, gate in gates.items() for defects in [[each] for each in gate.defect] or [[]]]
    share: dict[str, list[Defect]] = {}
    for name, defects in work[index - 1 :: shards]:
        share.setdefault(name, []).extend(defects)
    return share


def prove_gate(context: Context, gate: Gate, defects: list[Defect], progress: Callable[[str], None]) -> GateProof:
    name, tree, records = gate.name, Tree(context), GateRecords(context, gate)
    definition = records.definition()
    if empty := inputs_of(gate, tree)[1]:
        proof = GateProof(name, BROKEN, f"no file matches its inputs {', '.join(empty)}")
    else:
        progress("making a copy")
        try:
            with Runs(context, is_warm=False) as runs, lock_of(gate, context.project):
                proof = GateTrial(gate, tree, runs, progress).prove(defects)
        except SetupFailed as error:
            proof = GateProof(name, BROKEN, str(error), error.run.excerpt)
    statuses = [each.status for each in proof.defects if defects] + [proof.status] * max(len(defects), 1)
    for defect, status in zip(defects or [GENERATED], statuses, strict=False):
        records.note_proof(definition, defect, status)
    return proof


class GateTrial:
    """Making one runs the gate without a defect. Raises SetupFailed."""

    def __init__(self, gate: Gate, tree: Tree, runs: Runs, progress: Callable[[str], None]) -> None:
        self.gate, self.tree, self._runs, self._progress = gate, tree, runs, progress
        self._is_isolated = gate.isolated or not gate.defect
        self.place = runs.place(tree, isolated=self._is_isolated)
        self.clean = self._run_gate("without a defect")[0]

    @property
    def obstacle(self) -> str:
        """Why no defect could be seen to make a difference."""
        clean = self.clean
        if not clean.failures or (self.gate.only_new_failures and not clean.fault and clean.failures != [WHOLE]):
            return ""
        return f"it is red without a defect: {clean.fault or clean.outcome}{self._hint()}"

    def prove(self, defects: list[Defect]) -> GateProof:
        if self.obstacle:
            return GateProof(self.gate.name, BROKEN, self.obstacle, self.clean.output)
        if not defects:
            from handrail.gates.unwritten import prove_on_generated  # its parsers would slow every command's start

            return prove_on_generated(self.gate, self.tree, self._runs, self.clean, self._progress)
        proofs = list(self._defects(defects))
        return GateProof(self.gate.name, min((each.status for each in proofs), key=WORST_FIRST.index), defects=proofs)

    def _defects(self, defects: list[Defect]) -> Iterator[DefectProof]:
        named = [defect.path for defect in defects if defect.path]
        planter = Planter(self.place, named + self.tree.ignored_inputs(self.gate.inputs), self.tree.context.now)
        for defect in defects:
            name = printable(defect.name)
            try:
                changed = planter.plant(defect, self.gate.timeout)
            except DoesNotApply as error:
                planter.revert()
                yield DefectProof(name, STALE, printable(str(error)))
                continue
            planted, output = self._run_gate(f"with {name}")
            status, reason = self._judge(defect, changed, planted, output)
            planter.revert()
            after = self._run_gate(f"after {name}")[0] if status == PROVEN else None
            if after and self._is_worse(after):
                yield DefectProof(name, BROKEN, f"it stays red once the defect is gone: {after.outcome}", after.output)
                return
            yield DefectProof(name, status, printable(reason), planted.output if status == CANNOT_FAIL else ())

    def _judge(self, defect: Defect, changed: list[str], run: GateRun, output: str) -> tuple[str, str]:
        if not self._is_worse(run):
            return (CANNOT_FAIL, "it stayed green") if changed else (STALE, "it changed no file")
        if run.status is None or run.could_not_start:
            return CANNOT_FAIL, f"this does not count as red: {run.outcome}"
        if defect.expect and defect.expect not in output:
            return CANNOT_FAIL, f"it went red for another reason: {defect.expect!r} is not in the output"
        if self.gate.cache and not self._touches_inputs(changed):
            return CANNOT_FAIL, "it changes none of the gate's inputs, so a cached pass would hide it"
        return PROVEN, f"went red with {defect.expect!r}" if defect.expect else "went red"

    def _is_worse(self, run: GateRun) -> bool:
        return not set(run.failures) <= set(self.clean.failures)

    def _touches_inputs(self, changed: list[str]) -> bool:
        planted = Tree(self.tree.context, top=self.place.root)
        return any(set(changed) & set(inputs_of(self.gate, tree)[0]) for tree in (self.tree, planted))

    def _run_gate(self, occasion: str) -> tuple[GateRun, str]:
        """A defect's `expect` was written for the output as it is without our reporters."""
        self._progress(occasion)
        gate = self.gate
        if gate.only_new_failures or not gate.defect:
            return run_gate(gate, self.place, gate.timeout)
        run = self.place.run(gate.run, gate.timeout)
        return GateRun(run.status, run.outcome, run.excerpt, run.seconds), run.output

    def _hint(self) -> str:
        carried = (*CLUTTER, *installed_folders(self.tree))
        settings = tuple(host.folder for host in self.tree.context.hosts())
        names = (name.rstrip("/") for name in self.tree.ignored)
        left = [
            name
            for name in names
            if not (name.endswith(carried) or name.startswith(settings) or os.path.lexists(self.place.root / name))
        ]
        hint = f". If it needs an ignored file ({', '.join(left[:5])}), list that in [workspace] copy" if left else ""
        return f"{hint}. If it needs env files or secret variables, {HOW_TO_LET_IN}" if self._is_isolated else hint
