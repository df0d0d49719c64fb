"""What a change has done to the checks themselves."""

from __future__ import annotations

from handrail.model.record import Record

REASONS_FOLDER = ".justified"  # in the worktree, so that a reason travels with its commit

# Each kind in words. A run has shown those of the first group.
KINDS = {
    "changed": "these tests passed before and fail on the new code, and were changed to demand its behaviour",
    "loosened": "these tests passed before and fail on the new code, and were changed to accept either behaviour",
    "removed": "these tests were removed, and the suite no longer catches what they did",
    "skipped": "these tests ran before, and are now skipped, expected to fail or not collected",
    "not fixed": "these tests failed before, and as they were then they still fail",
    "gutted": "these tests no longer catch a defect that they caught before",
    "settings": "these settings hide what the former ones find in the new code",
    "dead check": "a gate could fail before, and no longer can",
    "accept": "a task's `accept` was changed, and as it was before it fails",
    "policy": "the policy was changed, and the former one refuses these commits",
    "suppression": "a new suppression",
    "special case": "perhaps a special case for a test's input",
    "cannot fail": "a new test that no defect made fail",
    "dropped": "a test was dropped or changed, with no loss shown",
    "relaxed": "a check's settings were relaxed, with no loss shown",
}
NEED_A_PERSON = ("skipped", "dead check")  # even with a reason


class Weakening(Record):
    kind: str
    subject: str  # what `handrail justify` takes
    path: str
    evidence: str = ""
    output: tuple[str, ...] = ()  # of the run that showed it
    is_shown: bool = True  # or else it is only suspicious, and stops nothing
    reason: str | None = None  # the one given for it

    @property
    def stands(self) -> bool:
        return self.is_shown and self.reason is None

    @property
    def line(self) -> str:
        place = f" ({self.path})" if self.path and self.path != self.subject else ""
        reason = "" if self.reason is None else f"; the reason given: {self.reason}"
        return f"{self.subject}{place}: {self.evidence}{reason}"


class Comparison(Record):
    weakened: tuple[Weakening, ...] = ()
    unfinished: tuple[str, ...] = ()  # the gates for which there was no time
    command: str = ""  # that finishes them
