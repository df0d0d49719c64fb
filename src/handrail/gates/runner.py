"""Run gates on one tree, or find that they have passed on the same content."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

from handrail.gates.dependencies import OutOfTime
from handrail.gates.process import Run, environment_in, pause
from handrail.gates.records import Records, digest, scripts_of
from handrail.gates.tree import Tree
from handrail.gates.workspace import SetupFailed, Workspace, workspace
from handrail.model.events import Origin
from handrail.model.record import Json
from handrail.model.verdicts import GateResult
from handrail.repo.project import Project, own_command
from handrail.store import Store, StoreError, make_state_dir

# A gate that is never cached and too slow for a hook could otherwise never be passed there.
_UNCACHED_PASS_SECONDS = 600


class Runner:
    """A worktree's gates run in place and a commit's in a workspace. All answers come within `budget` seconds."""

    def __init__(self, tree: Tree, policy: Json, origin: Origin, budget: float = float("inf")) -> None:
        self._tree, self._policy, self._origin = tree, policy, origin
        self._deadline = time.monotonic() + budget
        self._place: Workspace | Exception | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def run(self, name: str, *, use_cache: bool = True) -> GateResult:
        gate, project = self._policy["gate"][name], self._tree.project
        self._tree = self._tree if self._tree.commit else self._tree.afresh()  # an earlier gate may have changed it
        records = Records(project, name)
        result = self._result(GateResult(name, "failed", records.standing(gate, self._tree.top)), gate, use_cache)
        if not result.cached:
            _log(project, self._origin, result)
        return result

    def _result(self, failed: GateResult, gate: Json, use_cache: bool) -> GateResult:
        tree, records = self._tree, Records(self._tree.project, failed.name)
        inputs, empty = inputs_of(gate, tree)
        if empty:
            return failed.replace(reason=f"no file matches its inputs {', '.join(empty)}")
        # A pass in a worktree may owe something to files that no commit has, so the two kinds are kept apart.
        key = _key(gate, tree, inputs)
        exact = f"{key} exact"
        passed = failed.replace(status="passed", cached=True)
        if use_cache and gate["cache"] and records.passed_at(exact if tree.commit else key):
            return passed
        is_exact = tree.commit or not tree.has_extras(gate["inputs"])
        try:
            run = self._in_time(gate, records)
        except SetupFailed as error:
            return failed.replace(reason=str(error), output=error.run.excerpt)
        except OutOfTime:
            was_red = tree.commit and records.passed_at(exact) == 0
            passed_at = 0 if was_red else records.passed_at(key)
            if passed_at and (gate["cache"] or time.time() - passed_at < _UNCACHED_PASS_SECONDS):
                return passed
            command = self._by_hand(gate, None if was_red else key)
            return failed.replace(status="slow", reason="it takes too long to run here", command=command)
        # If the inputs changed meanwhile, nobody knows which version it saw.
        is_steady = tree.commit or _key(gate, tree.afresh(), inputs) == key
        records.note_run(gate, run.seconds, [key, *[exact] * bool(is_exact)] * bool(is_steady), passed=run.status == 0)
        if run.status == 0:
            return failed.replace(status="passed", seconds=run.seconds)
        return failed.replace(reason=run.outcome, output=run.excerpt, seconds=run.seconds)

    def _in_time(self, gate: Json, records: Records) -> Run:
        if records.expected_seconds(gate) > self._left():
            raise OutOfTime
        place = self.place()
        with holding(self._tree.project, gate["lock"], self._deadline):
            left = self._left()
            run = place.run(gate["run"], min(gate["timeout"], left))
        if run.status is None and left < gate["timeout"]:
            records.note_run(gate, run.seconds + 2)  # so that the next hook does not wait for it again
            raise OutOfTime
        return run

    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def place(self) -> Workspace:
        """Where the gates run. Raises SetupFailed or OutOfTime."""
        if not self._tree.commit:
            return Workspace(self._tree.top, environment_in(self._tree.top))
        if self._place is None:
            try:
                self._place = self._cleanup.enter_context(workspace(self._tree, self._policy, self._deadline))
            except (SetupFailed, OutOfTime) as error:
                self._place = error
        if isinstance(self._place, Exception):
            raise self._place
        self._place.git("reset", "--hard", "--quiet")  # a formatter among the gates must not mend it for the next
        return self._place

    def _by_hand(self, gate: Json, key: str | None) -> str:
        """The command whose pass will be found. A run in the worktree will do if that has this `key`."""
        name, worktree = gate["name"], Tree(self._tree.project, str(self._tree.top))
        is_same = not self._tree.commit or _key(gate, worktree, inputs_of(gate, worktree)[0]) == key
        return f"{own_command()} gate {name}" + f" --commit {(self._tree.commit or '')[:12]}" * (not is_same)


def standing(gate: Json, tree: Tree) -> str:
    """What is known of a gate without running it."""
    records = Records(tree.project, gate["name"])
    has_passed = gate["cache"] and records.passed_at(_key(gate, tree, inputs_of(gate, tree)[0]))
    when = f", needed before {' and '.join(gate['when'])}" * bool(gate["when"])
    state = "has passed on this content" if has_passed else "has not passed on this content"
    return f"{gate['name']} (`{gate['run']}`{when}): {state}; its proof: {records.standing(gate, tree.top)}"


def inputs_of(gate: Json, tree: Tree) -> tuple[list[str], list[str]]:
    """The files that a gate depends on, and those of its patterns that match none."""
    if not gate["inputs"]:
        return list(tree.entries), []
    selected, empty = tree.select(gate["inputs"])
    return [*selected, *(path for path in scripts_of(gate, tree.top) if path in tree.entries)], empty


@contextmanager
def holding(project: Project, lock: str | None, deadline: float = float("inf")) -> Iterator[None]:
    """A named lock, across all of the project's worktrees and processes."""
    if not lock:
        yield
        return
    make_state_dir(project.state_dir)
    with open(os.path.join(project.state_dir, f"lock-{digest(lock)[:12]}"), "w") as file:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise OutOfTime
            pause(0.05)
        yield


def _key(gate: Json, tree: Tree, inputs: list[str]) -> str:
    return digest({key: value for key, value in gate.items() if key != "defect"}, tree.digest(inputs))


def _log(project: Project, origin: Origin, result: GateResult) -> None:
    with suppress(StoreError):  # a hook reports that, and the result stands without it
        Store(project.state_dir).log_now(origin, "gate", f"gate.{result.name}", result.summary)
