"""What one run of a gate showed."""

import re
from collections import Counter

from handrail.model.record import EMPTY, Record
from handrail.model.verdicts import WHOLE

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"  # a test that is expected to fail counts as skipped
BROKEN = "broken"  # a file or package of tests that could not be loaded

_PLACE = r"(?<=\w)(?::\d+){1,2}\b|\(\d+,\d+\)|^\d+:\d+(?= +error)"
_FINDING = re.compile(r"[\w./-]+\.\w+(?::\d+|\(\d+,\d+\))|^\d+:\d+ +error|^Would reformat|^\[warn\] \S+$|^Diff in ")
_NO_FINDING = re.compile(r"\b(?:note|warning)\b")


class GateRun(Record):
    status: int | None  # None if it timed out
    outcome: str
    output: tuple[str, ...]  # an excerpt
    seconds: float
    fault: str = ""  # why it says nothing about the code, and so can never be a pass
    tests: dict[str, str] = EMPTY
    findings: tuple[str, ...] = ()  # a linter's or type checker's, without their line numbers
    crashed: tuple[str, ...] = ()  # the failed tests that are known to have reached no failing assertion
    flaky: tuple[str, ...] = ()

    @property
    def failures(self) -> list[str]:
        if self.status == 0 and not self.fault:
            return []
        failed = [name for name, status in self.tests.items() if status in (FAILED, BROKEN)]
        return failed or list(self.findings) or [WHOLE]

    @property
    def could_not_start(self) -> bool:
        return self.status in (126, 127)

    def having(self, *statuses: str) -> set[str]:
        return {name for name, status in self.tests.items() if status in statuses}

    def with_rerun(self, again: "GateRun") -> "GateRun":
        """Only what failed both times has failed."""
        twice = set(self.failures) & set(again.failures)
        if again.fault or (again.failures and not (self.tests and again.tests) and not twice):
            return self
        flaky = tuple(name for name in dict.fromkeys((*self.failures, *again.failures)) if name not in twice)
        tests = {name: PASSED if name in flaky else status for name, status in self.tests.items()}
        return self.replace(tests=tests, flaky=flaky, status=self.status if twice else 0)


def findings_in(output: str) -> tuple[str, ...]:
    """Each line that points at a place. One that occurs again is numbered, so that one more of a kind is new."""
    seen: Counter[str] = Counter()
    found, last = [], ""
    for line in (" ".join(line.split())[:300] for line in output.split("\n")):
        text = f"{last} {line}" if line.startswith(("-->", "╭─")) else line  # there the message comes first
        if _FINDING.search(line) and not _NO_FINDING.search(text.partition("`")[0]):
            seen[text := re.sub(_PLACE, "", text).strip()] += 1
            found.append(text if seen[text] == 1 else f"{text} ({seen[text]})")
        last = line
    return tuple(found)
