"""Run gates on any tree, within a budget of time, and read what they showed."""

import os
import re
import tempfile
import time
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Self

from handrail.gates.copies import Copy
from handrail.gates.dependencies import OutOfTime
from handrail.gates.folders import scratch_folder, warm_folder
from handrail.gates.process import Run, pause
from handrail.gates.records import GateRecords, digest, key_of
from handrail.gates.reporters import reporting_to
from handrail.gates.reports import Reports
from handrail.gates.results import BROKEN, FAILED, PASSED, GateRun, findings_in
from handrail.gates.tree import Tree
from handrail.gates.workspace import SetupFailed, Workspace, in_place
from handrail.model.checks import LINT, TESTS, TYPES
from handrail.model.context import Context
from handrail.model.settings import Gate
from handrail.repo.project import STATE_DIR_VARIABLE, Project
from handrail.store.documents import Lock, make_state_dir
from handrail.text.credentials import mask
from handrail.text.summaries import Summary


class Runs:
    """Each method raises OutOfTime or SetupFailed. The copy of the project is held until the `with` block ends."""

    def __init__(self, context: Context, budget: float = float("inf"), *, is_warm: bool = True) -> None:
        self._is_warm = is_warm and not context.env.get(STATE_DIR_VARIABLE)  # a rehearsal leaves no trace
        self.context, self._deadline = context, time.monotonic() + budget
        self._cleanup = ExitStack()
        self._copy: Copy | None = None
        self._failed: dict[Tree, SetupFailed] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    def place(self, tree: Tree, *, isolated: bool = False) -> Workspace:
        if tree in self._failed:
            raise self._failed[tree]
        if not self._copy:
            folder = warm_folder(self.context) if self._is_warm else scratch_folder(self.context.env)
            self._copy = Copy(self._cleanup.enter_context(folder), self.context)
        try:
            return self._copy.holding(tree, self._deadline, isolated=isolated)
        except SetupFailed as error:
            self._failed[tree] = error
            raise

    def known(self, gate: Gate, tree: Tree) -> GateRun:
        """A run in the copy, which may be an earlier one on the same content."""
        records = GateRecords(self.context, gate)
        key = key_of(gate, tree) if gate.runs_in_copy else f"{key_of(gate, tree)}-copy"
        run = records.run_on(key)
        if not run or not (gate.cache or records.expected_seconds() > self.left):
            run = self.fresh(gate, tree)
            records.keep_run(key, run)
        return run

    def fresh(self, gate: Gate, tree: Tree, *, in_copy: bool = True, most: float = float("inf")) -> GateRun:
        records = GateRecords(self.context, gate)
        if records.expected_seconds() > min(self.left, most) or self.left <= 0:
            raise OutOfTime
        place = self.place(tree, isolated=gate.isolated) if in_copy else in_place(self.context)
        try:
            with lock_of(gate, self.context.project, self.left):
                seconds = min(self.left, most)
                run = run_gate(gate, place, min(gate.timeout, seconds))[0]
        except TimeoutError:
            raise OutOfTime from None
        if run.status is None and seconds < gate.timeout:
            if (tree.is_worktree or tree.commit) and gate == self.context.policy.gate.get(gate.name):
                records.note_run(run.seconds + 2)  # so that the next hook does not wait for it again
            raise OutOfTime
        return run


def run_gate(gate: Gate, place: Workspace, timeout: float) -> tuple[GateRun, str]:
    """With its whole output, which is not masked."""
    reports = Reports(place.root)
    temp = next(filter(os.path.isdir, (place.env.get("TMPDIR", ""), "/tmp")))
    with tempfile.TemporaryDirectory(prefix="handrail-reports-", dir=temp) as folder:
        started = os.stat(folder).st_mtime
        run = replace(place, env=reporting_to(Path(folder), place.env)).run(gate.run, timeout)
        written = [*sorted(Path(folder).glob("*.*")), *_own_reports(gate, run, place.root, started)]
        for path in written:
            reports.read_file(path)
    if run.status and not reports.were_found and (written or re.search(r"junit|handrail-reports-", run.output)):
        run = place.run(gate.run, timeout - run.seconds)  # the runner may not have taken our options
    reports.read_output(run.output)
    lines = (line for line in f"{run.output}{reports.text}".split("\n") if folder not in line)
    run = replace(run, output="\n".join(lines))
    is_linter = gate.kind in (LINT, TYPES) and run.status
    findings = findings_in(mask(run.output.replace(f"{place.root}/", ""))) if is_linter else ()
    tests = dict(zip(mask("\0".join(reports.tests)).split("\0"), reports.tests.values(), strict=False))
    crashed, fault = tuple(name for name in tests if name in reports.crashed), _fault(gate, run, reports)
    return GateRun(run.status, run.outcome, run.excerpt, run.seconds, fault, tests, findings, crashed), run.output


def _own_reports(gate: Gate, run: Run, root: Path, started: float) -> list[Path]:
    """Those that the project has its runner write, in place of ours."""
    names = re.findall(
        r"(?i)(?:generated xml file:|junit report written to|test results written to:) (.+?\.(?:xml|json))", run.output
    )
    names += re.findall(r"[\w./-]+\.xml\b", gate.run)
    paths = (root / name for name in dict.fromkeys(names) if "handrail-reports-" not in name)
    return [path for path in paths if path.is_file() and path.stat().st_mtime >= started]


def _fault(gate: Gate, run: Run, reports: Reports) -> str:
    statuses = set(reports.tests.values())
    if run.status is None or run.could_not_start:
        return run.outcome
    if statuses & {PASSED, FAILED}:
        return ""
    if BROKEN in statuses or (run.status and "ImportError while loading conftest" in run.output):
        return "its tests could not be collected"
    if gate.kind in (LINT, TYPES):
        return ""
    if reports.were_found:
        return "it ran no test"
    summary = Summary(run.output)
    if gate.kind == TESTS and summary.did_not_run() and not summary.is_green(TESTS) and not summary.is_red(TESTS):
        return "it ran no test" if run.status == 0 else f"it ran no test: {run.outcome}"
    return ""


def lock_of(gate: Gate, project: Project, seconds: float = float("inf")) -> AbstractContextManager[None]:
    """Its named lock, across all of the project's worktrees and processes."""
    if not gate.lock:
        return nullcontext()
    make_state_dir(project.state_dir)
    return Lock(os.path.join(project.state_dir, f"lock-{digest(gate.lock)[:12]}"), seconds, pause=pause)
