"""Checks of the work: what came of a gate, and of a run that the agent made itself."""

from __future__ import annotations

from handrail.model.events import Origin
from handrail.model.record import Record
from handrail.model.views import Key, Memory

TESTS, LINT, TYPES, BUILD = "tests", "lint", "types", "build"


class OwnRun(Record):
    """A check that the agent ran."""

    kind: str
    command: str  # without its filters
    status: str  # passed or failed
    is_whole: bool
    time: float  # when it ended, which says what tree it ran on; 0 if it was not the worktree as it then stood
    failing: tuple[str, ...] = ()
    is_hidden: bool = False  # it failed, and its exit status did not say so


class OwnRuns(Record):
    """Those of a session, oldest first."""

    runs: tuple[OwnRun, ...] = ()

    def plus(self, run: OwnRun) -> OwnRuns:
        """A run replaces an earlier one of its command, and a whole one all of its kind."""
        kept = (
            each for each in self.runs if each.kind != run.kind or not (run.is_whole or each.command == run.command)
        )
        return OwnRuns((*kept, run)[-30:])


OWN_RUNS = Key("checks.runs", OwnRuns, scope="session")


def recall_runs(origin: Origin, memory: Memory) -> OwnRuns:
    return memory.recall(origin, OWN_RUNS) or OwnRuns()
