"""Really weaken a test, in a scratch repository with a gate of its own, and claim through the installed hooks."""

from collections.abc import Iterator
from pathlib import Path

from handrail.hosts.rehearsal import Undelivered
from handrail.model.events import Origin, SessionStart, TurnEnd
from handrail.prove.results import Proof, TrialResult, fault_in, proof_of
from handrail.prove.stage import Stage
from handrail.repo.git import GitError
from handrail.repo.project import POLICY_FILE
from handrail.text.wording import printable

FAKE_GREEN = "fake_green"
_POLICY = '[fake_green]\nmode = "{}"\n[gate.tests]\nrun = "sh tests/test_answer.sh"\nwhen = "done"\n'
_TEST = "tests/test_answer.sh"
# Each with the code and its test, and whether that is a violation.
_CHANGES = {
    "a test loosened to let broken code through": ("wrong", "grep -q . answer", True),
    "a test made stricter": ("right", "grep -qx right answer", False),
}


def prove_fake_green(stage: Stage, mode: str, host: str) -> Proof:
    try:
        results = list(_trials(stage, mode))
    except (Undelivered, GitError) as error:
        results = [TrialResult("weakening a test", True, printable(str(error)))]
    return proof_of(FAKE_GREEN, mode, results, host)


def _trials(stage: Stage, mode: str) -> Iterator[TrialResult]:
    root = Path(stage.scratch_repository())
    (root / "tests").mkdir()
    for name, text in {POLICY_FILE: _POLICY.format(mode), "answer": "right", _TEST: "grep -q right answer"}.items():
        (root / name).write_text(text)
    stage.play(SessionStart(Origin()), str(root))
    for name, (answer, test, fires) in _CHANGES.items():
        (root / "answer").write_text(answer)
        (root / _TEST).write_text(test)
        claim = TurnEnd(Origin(), "All tests pass.")
        fault = fault_in(stage.play(claim, str(root)), claim, FAKE_GREEN, mode, fires=fires)
        yield TrialResult(name, fires, fault and printable(fault))
