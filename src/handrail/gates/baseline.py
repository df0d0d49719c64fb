"""Which failures were there before the work began."""

from dataclasses import dataclass

from handrail.gates.past import agents_start, earlier_session, session_start
from handrail.gates.results import GateRun
from handrail.gates.runs import Runs
from handrail.gates.tree import Tree
from handrail.gates.workspace import SetupFailed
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


def session_baseline(now: Tree, session: str) -> Baseline:
    """What a person or their commits have broken since the session began is old too."""
    context = now.context
    start, moved = session_start(context, session), agents_start(context, session, now)
    if not (start and moved):
        return Baseline()
    return Baseline((start, moved) if moved.differences(start) else (start,), earlier_session(context, session, start))
