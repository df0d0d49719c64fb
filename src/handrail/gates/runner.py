"""Run gates on one tree, or find that they have passed on the same content."""

import os
import time
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from typing import Self

from handrail.gates.dependencies import OutOfTime
from handrail.gates.process import Run, pause
from handrail.gates.records import GateRecords, digest, scripts_of
from handrail.gates.tree import Tree
from handrail.gates.workspace import SetupFailed, Workspace, in_place, workspace
from handrail.model.events import Origin
from handrail.model.settings import Gate
from handrail.model.verdicts import Entry, GateResult
from handrail.repo.project import Project, own_command
from handrail.store.database import Store, StoreError
from handrail.store.documents import Lock, make_state_dir

# A gate that is never cached and too slow for a hook could otherwise never be passed there.
_UNCACHED_PASS_SECONDS = 600


class Runner:
    """A worktree's gates run in place and a commit's in a workspace. All answers come within `budget` seconds."""

    def __init__(self, tree: Tree, origin: Origin, budget: float = float("inf")) -> None:
        self._tree, self._context, self._origin = tree, tree.context, origin
        self._deadline = time.monotonic() + budget
        self._place: Workspace | Exception | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def run(self, name: str, *, use_cache: bool = True) -> GateResult:
        context, gate = self._context, self._context.policy.gate[name]
        self._tree = self._tree if self._tree.commit else self._tree.afresh()  # an earlier gate may have changed it
        result = self._result(gate, GateRecords(context, gate), use_cache)
        if not result.cached:
            entry = Entry.of(context.now(), self._origin, "gate", f"gate.{name}", result.summary)
            with suppress(StoreError):  # a hook reports that, and the result stands without it
                Store(context.project.state_dir).log_now(entry)
        return result

    def _result(self, gate: Gate, records: GateRecords, use_cache: bool) -> GateResult:
        tree, failed = self._tree, GateResult(gate.name, "failed", records.standing())
        inputs, empty = inputs_of(gate, tree)
        if empty:
            return failed.replace(reason=f"no file matches its inputs {', '.join(empty)}")
        # A pass in a worktree may owe something to files that no commit has, so the two kinds are kept apart.
        key = _key(gate, tree, inputs)
        exact = f"{key} exact"
        passed = failed.replace(status="passed", cached=True)
        if use_cache and gate.cache and records.passed_at(exact if tree.commit else key):
            return passed
        keys = [key, exact] if tree.commit or not tree.has_extras(gate.inputs) else [key]
        try:
            run = self._in_time(gate, records)
        except SetupFailed as error:
            return failed.replace(reason=str(error), output=error.run.excerpt)
        except OutOfTime:
            was_red = tree.commit and records.passed_at(exact) == 0
            passed_at = 0 if was_red else records.passed_at(key)
            if passed_at and (gate.cache or self._context.now() - passed_at < _UNCACHED_PASS_SECONDS):
                return passed
            command = self._by_hand(gate, None if was_red else key)
            return failed.replace(status="slow", reason="it takes too long to run here", command=command)
        # If the inputs changed meanwhile, nobody knows which version it saw.
        is_steady = tree.commit or _key(gate, tree.afresh(), inputs) == key
        records.note_run(run.seconds, keys if is_steady else [], passed=run.status == 0)
        if run.status == 0:
            return failed.replace(status="passed", seconds=run.seconds)
        return failed.replace(reason=run.outcome, output=run.excerpt, seconds=run.seconds)

    def _in_time(self, gate: Gate, records: GateRecords) -> Run:
        if records.expected_seconds() > self._left():
            raise OutOfTime
        place = self.place()
        try:
            with lock_of(gate, self._context.project, self._left()):
                left = self._left()
                run = place.run(gate.run, min(gate.timeout, left))
        except TimeoutError:
            raise OutOfTime from None
        if run.status is None and left < gate.timeout:
            records.note_run(run.seconds + 2)  # so that the next hook does not wait for it again
            raise OutOfTime
        return run

    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def place(self) -> Workspace:
        """Where the gates run. Raises SetupFailed or OutOfTime."""
        if not self._tree.commit:
            return in_place(self._context)
        if self._place is None:
            try:
                self._place = self._cleanup.enter_context(workspace(self._tree, self._deadline))
            except (SetupFailed, OutOfTime) as error:
                self._place = error
        if isinstance(self._place, Exception):
            raise self._place
        self._place.git("reset", "--hard", "--quiet")  # a formatter among the gates must not mend it for the next
        return self._place

    def _by_hand(self, gate: Gate, key: str | None) -> str:
        """The command whose pass will be found. A run in the worktree will do if that has this `key`."""
        command, worktree = f"{own_command(self._context.env)} gate {gate.name}", Tree(self._context)
        if not self._tree.commit or _key(gate, worktree, inputs_of(gate, worktree)[0]) == key:
            return command
        return f"{command} --commit {self._tree.commit[:12]}"


def standing(gate: Gate, tree: Tree) -> str:
    """What is known of a gate without running it."""
    records = GateRecords(tree.context, gate)
    has_passed = gate.cache and records.passed_at(_key(gate, tree, inputs_of(gate, tree)[0]))
    when = f", needed before {' and '.join(gate.when)}" if gate.when else ""
    state = "has passed on this content" if has_passed else "has not passed on this content"
    return f"{gate.name} (`{gate.run}`{when}): {state}; its proof: {records.standing()}"


def inputs_of(gate: Gate, tree: Tree) -> tuple[list[str], list[str]]:
    """The files that a gate depends on, and those of its patterns that match none."""
    if not gate.inputs:
        return list(tree.entries), []
    selected, empty = tree.select(gate.inputs)
    return [*selected, *(path for path in scripts_of(gate, tree.top, tree.context.env) if path in tree.entries)], empty


def lock_of(gate: Gate, project: Project, seconds: float = float("inf")) -> AbstractContextManager[None]:
    """Its named lock, across all of the project's worktrees and processes."""
    if not gate.lock:
        return nullcontext()
    make_state_dir(project.state_dir)
    return Lock(os.path.join(project.state_dir, f"lock-{digest(gate.lock)[:12]}"), seconds, pause=pause)


def _key(gate: Gate, tree: Tree, inputs: list[str]) -> str:
    return digest({key: value for key, value in vars(gate).items() if key != "defect"}, tree.digest(inputs))
