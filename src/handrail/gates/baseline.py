"""Which failures were there before the work began."""

from dataclasses import dataclass

from handrail.gates.past import earlier_session, session_start
from handrail.gates.results import GateRun
from handrail.gates.runs import Runs
from handrail.gates.tree import Tree
from handrail.gates.workspace import SetupFailed
from handrail.model.context import Context
from handrail.model.settings import Gate


@dataclass(frozen=True)
class Baseline:
    starts: tuple[Tree, ...] = ()  # what fails in any of these is old
    earlier: tuple[Tree, Tree] | None = None  # unless the agent before broke it, between these two

    def old_failures(self, gate: Gate, run: GateRun, runs: Runs) -> set[str]:
        """Raises OutOfTime."""
        failures, old = set(run.failures), set[str]()
        try:
            for start in self.starts:
                before = runs.known(gate, start)
                old |= failures.intersection(before.failures) if before.fault == run.fault else set()
                if old == failures:
                    break
            if old and self.earlier and not run.fault:
                found, left = (runs.known(gate, tree) for tree in self.earlier)
                old -= set() if found.fault else set(left.failures) - set(found.failures)
        except SetupFailed:
            pass  # then nothing more is known to be old
        return old


def session_baseline(context: Context, session: str, *, for_commit: bool = False) -> Baseline:
    """A commit lacks whatever a person had mended and not committed, so there HEAD's failures are old too."""
    start = session_start(context, session)
    if not start:
        return Baseline()
    head = (Tree(context, start.head),) if for_commit and start.head else ()
    return Baseline((start, *head), earlier_session(context, session, start))
