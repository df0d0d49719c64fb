"""Prove a gate that has no defect of its own, on generated ones. One that is caught shows that it can fail."""

import os
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from handrail.gates.catalogue import checks_in
from handrail.gates.dependencies import OutOfTime
from handrail.gates.generated import Generated, family_of, generate, words_in
from handrail.gates.layout import is_source, is_test, language_of
from handrail.gates.mixed import with_texts
from handrail.gates.proofs import DefectProof, GateProof
from handrail.gates.records import CANNOT_FAIL, PROVEN, UNPROVEN, inputs_of
from handrail.gates.results import FAILED, GateRun
from handrail.gates.runs import Runs, run_gate
from handrail.gates.tree import Tree
from handrail.model.checks import BUILD, LINT, TESTS, TYPES
from handrail.model.settings import Gate
from handrail.text.units import count
from handrail.text.wording import printable

_MOST_DEFECTS, _MOST_SECONDS = 12, 900
_DOES_NOT_COMPILE = re.compile(
    r"error TS\d+|^error(?:\[E\d+\]|: could not compile)|\[build failed\]|^\S+\.go:\d+:\d+: |SyntaxError", re.M
)


def prove_on_generated(
    gate: Gate, tree: Tree, runs: Runs, clean: GateRun, progress: Callable[[str], None]
) -> GateProof:
    """`clean` is its run without a defect."""
    missed: list[DefectProof] = []
    deadline = time.monotonic() + _MOST_SECONDS
    for kind, defect in _defects(gate, tree, clean):
        if time.monotonic() > deadline:
            return GateProof(gate.name, UNPROVEN, f"time ran out after {count(len(missed), 'generated defect')}")
        progress(f"with {defect.name}")
        place = runs.place(with_texts(tree, {defect.path: defect.text}), isolated=True)
        # pytest takes minutes to print a thousand failures, and one more than before is enough.
        options = f"{place.env.get('PYTEST_ADDOPTS', '')} --maxfail={len(clean.failures) + 1}"
        place = replace(place, env=place.env | {"PYTEST_ADDOPTS": options})
        run, output = run_gate(gate.replace(kind=kind), place, min(gate.timeout, clean.seconds * 5 + 20, runs.left))
        if runs.left <= 0:
            raise OutOfTime
        is_caught, reason = _judge(kind, defect, clean, run, output)
        proof = DefectProof(printable(defect.name), PROVEN if is_caught else CANNOT_FAIL, printable(reason))
        if is_caught:
            return GateProof(gate.name, PROVEN, defects=[proof])
        missed.append(proof)
    if not missed:
        return GateProof(gate.name, UNPROVEN, f"no defect could be made for it; add a [[gate.{gate.name}.defect]]")
    return GateProof(
        gate.name, CANNOT_FAIL, f"it caught none of {count(len(missed), 'generated defect')}", defects=missed
    )


def _defects(gate: Gate, tree: Tree, clean: GateRun) -> Iterator[tuple[str, Generated]]:
    """Of the kinds and languages that the gate is known to check, or else of all."""
    checks = [(check, os.path.relpath(command.cwd, tree.top)) for check, command in checks_in(gate.run, tree)]
    kinds = {TYPES if each == BUILD else each for each in {check.kind for check, _ in checks} or {gate.kind} if each}
    families = {check.language for check, _ in checks}
    folders = tuple("" if folder == "." else f"{folder}/" for _, folder in checks) or ("",)
    files = [
        path
        for path in inputs_of(gate, tree)[0]
        if language_of(path) and not tree.versions.get(path, "").startswith("12")
    ]
    files = [
        path
        for path in files
        if path.startswith(folders) and (family_of(path) in families or not all(families or [""]))
    ]
    ran = {name.partition("::")[0] for name in clean.tests}
    tests = [path for path in tree.entries if path in ran] or [
        path for path in tree.entries if is_test(path) and language_of(path)
    ]
    sources = list(filter(is_source, files)) or [path for path in files if not is_test(path)]
    words = words_in(map(tree.text, tests[:300]))
    for kind in (kind for kind in (TESTS, LINT, TYPES) if kind in kinds or not kinds):
        yield from ((kind, defect) for defect in islice(generate(kind, tree, sources, words), _MOST_DEFECTS))


def _judge(kind: str, defect: Generated, clean: GateRun, run: GateRun, output: str) -> tuple[bool, str]:
    if not set(run.failures) - set(clean.failures):
        return False, "it stayed green" if run.status == 0 else "no more failed than without it"
    if kind != TESTS:
        is_named = os.path.basename(defect.path) in output or re.search(r"(?i)handrail_?(planted|undefined)", output)
        return (True, "went red") if is_named and run.status is not None else (False, "it went red for another reason")
    if run.fault:
        return False, f"this does not count as red: {run.fault}"
    if not clean.tests:
        return (False, "it only failed to compile") if _DOES_NOT_COMPILE.search(output) else (True, "went red")
    caught = sorted(run.having(FAILED) - clean.having(FAILED))
    return (True, f"{caught[0]} caught it") if caught else (False, "it went red, but no test failed")
