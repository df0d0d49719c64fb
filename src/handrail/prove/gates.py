"""Show that a gate can fail: green, plant, red, revert, green, in a throwaway copy."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from handrail.gates.dependencies import installed_folders
from handrail.gates.process import Run
from handrail.gates.records import BROKEN, CANNOT_FAIL, PROVEN, STALE, UNPROVEN, WORST_FIRST, GateRecords
from handrail.gates.runner import inputs_of, lock_of
from handrail.gates.tree import Tree
from handrail.gates.workspace import SetupFailed, Workspace, workspace
from handrail.model.context import Context
from handrail.model.settings import Defect, Gate
from handrail.prove.defects import DoesNotApply, Planter
from handrail.repo.project import CLUTTER
from handrail.text.wording import printable


@dataclass(frozen=True)
class DefectProof:
    name: str
    status: str
    reason: str
    output: tuple[str, ...] = ()


@dataclass(frozen=True)
class GateProof:
    name: str
    status: str
    reason: str = ""  # where no single defect is the cause
    output: tuple[str, ...] = ()
    defects: list[DefectProof] = field(default_factory=list)


def share_out(gates: dict[str, Gate], index: int, shards: int) -> dict[str, list[Defect]]:
    """The defects of each gate that fall to one shard. A gate without any falls to a shard too, which reports it."""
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
    elif not defects:
        return GateProof(name, UNPROVEN, f"it has no defect to fail on; add a [[gate.{name}.defect]]")
    else:
        progress("making a copy")
        try:
            with workspace(tree) as place, lock_of(gate, context.project):
                proof = _Trial(gate, tree, place, progress).run(defects)
        except SetupFailed as error:
            proof = GateProof(name, BROKEN, str(error), error.run.excerpt)
    statuses = [each.status for each in proof.defects] + [proof.status] * len(defects)
    for defect, status in zip(defects, statuses, strict=False):
        records.note_proof(definition, defect, status)
    return proof


class _Trial:
    def __init__(self, gate: Gate, tree: Tree, place: Workspace, progress: Callable[[str], None]) -> None:
        self._gate, self._tree, self._place, self._progress = gate, tree, place, progress

    def run(self, defects: list[Defect]) -> GateProof:
        name, first = self._gate.name, self._run_gate("without a defect")
        if first.status != 0:
            return GateProof(name, BROKEN, f"it is red without a defect: {first.outcome}{self._hint()}", first.excerpt)
        proofs = list(self._defects(defects))
        return GateProof(name, min((proof.status for proof in proofs), key=WORST_FIRST.index), defects=proofs)

    def _defects(self, defects: list[Defect]) -> Iterator[DefectProof]:
        named = [defect.path for defect in defects if defect.path]
        planter = Planter(self._place, named + self._tree.ignored_inputs(self._gate.inputs), self._tree.context.now)
        for defect in defects:
            name = printable(defect.name)
            try:
                changed = planter.plant(defect, self._gate.timeout)
            except DoesNotApply as error:
                planter.revert()
                yield DefectProof(name, STALE, printable(str(error)))
                continue
            planted = self._run_gate(f"with {name}")
            status, reason = self._judge(defect, changed, planted)
            planter.revert()
            after = self._run_gate(f"after {name}") if status == PROVEN else None
            if after and after.status != 0:
                yield DefectProof(name, BROKEN, f"it stays red once the defect is gone: {after.outcome}", after.excerpt)
                return
            yield DefectProof(name, status, printable(reason), planted.excerpt if status == CANNOT_FAIL else ())

    def _judge(self, defect: Defect, changed: list[str], run: Run) -> tuple[str, str]:
        if run.status == 0:
            return (CANNOT_FAIL, "it stayed green") if changed else (STALE, "it changed no file")
        if run.status is None or run.could_not_start:
            return CANNOT_FAIL, f"this does not count as red: {run.outcome}"
        if defect.expect and defect.expect not in run.output:
            return CANNOT_FAIL, f"it went red for another reason: {defect.expect!r} is not in the output"
        if self._gate.cache and not self._touches_inputs(changed):
            return CANNOT_FAIL, "it changes none of the gate's inputs, so a cached pass would hide it"
        return PROVEN, f"went red with {defect.expect!r}" if defect.expect else "went red"

    def _touches_inputs(self, changed: list[str]) -> bool:
        planted = Tree(self._tree.context, top=self._place.root)
        return any(set(changed) & set(inputs_of(self._gate, tree)[0]) for tree in (self._tree, planted))

    def _run_gate(self, occasion: str) -> Run:
        self._progress(occasion)
        return self._place.run(self._gate.run, self._gate.timeout)

    def _hint(self) -> str:
        carried = (*CLUTTER, *installed_folders(self._tree))
        settings = tuple(host.folder for host in self._tree.context.hosts())
        names = (name.rstrip("/") for name in self._tree.ignored)
        left = [
            name
            for name in names
            if not (name.endswith(carried) or name.startswith(settings) or os.path.lexists(self._place.root / name))
        ]
        return f". If it needs an ignored file ({', '.join(left[:5])}), list that in [workspace] copy" if left else ""
