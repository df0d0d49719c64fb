"""Run the old tests on the new code, and see what has become of each."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from handrail.gates.layout import is_test
from handrail.gates.results import BROKEN, FAILED, PASSED, SKIPPED, GateRun
from handrail.green.definitions import Definition, definitions, subject_of
from handrail.green.renames import Renames
from handrail.green.sides import Sides, is_test_file
from handrail.green.subsets import Suite
from handrail.model.weakenings import Weakening


class OldTests:
    """Making one runs them on the old code and on the new. `now` is the run of the new tests on the new code."""

    def __init__(self, sides: Sides, suite: Suite, now: GateRun, *, afresh: bool = False) -> None:
        self.sides, self.suite, self.now = sides, suite, now
        self.before = suite.on(sides.old)
        self.tree = sides.old_checks_on_new_code(suite.gate)
        is_same = all(path.endswith((".md", ".rst")) for path in self.tree.differences(sides.old))
        self.after = self.before if is_same and not afresh else suite.on(self.tree, goes_on=True, afresh=afresh)
        self._failing = self._broken_by(self.after)
        if self._failing and not is_same:
            self._look_past_renames()

    def _look_past_renames(self) -> None:
        is_unloaded = not self.after.tests or bool(self.after.having(BROKEN))
        renames = Renames(self.sides)
        tree = renames.old_tests(with_new_imports=is_unloaded or bool(self.after.crashed))
        run = self.suite.on(tree, goes_on=True)
        if not self.is_read:
            self._failing = self._failing if run.failures else set()
            return
        passing = {subject_of(test) for test in run.having(PASSED)} - {subject_of(test) for test in run.having(FAILED)}
        names = {test: (subject_of(test), renames.applied_to(subject_of(test))) for test in self._failing}
        self._failing = {test for test in self._failing if passing.isdisjoint(names[test])}
        if is_unloaded or not self._failing:
            self.tree, self.after = tree, run

    @property
    def is_read(self) -> bool:
        """Test by test, and not only by exit status."""
        return bool(self.before.having(PASSED, FAILED, BROKEN) and self.now.tests)

    def _broken_by(self, after: GateRun) -> set[str]:
        """The old tests that fail on the new code, though the gate no longer says so."""
        if not self.is_read:
            return {""} if after.failures and not after.could_not_start and not self.now.failures else set()
        is_unloaded = bool(after.failures) and (
            not after.tests or bool(after.having(BROKEN) - self.before.having(BROKEN))
        )
        ran = self.before.having(PASSED, FAILED, BROKEN)
        failing = {test for test in ran if after.tests.get(test, FAILED if is_unloaded else PASSED) in (FAILED, BROKEN)}
        mended = {test for test in self.before.having(BROKEN) if test not in after.tests}
        return failing - mended - self.now.having(FAILED, BROKEN)

    def failures(self) -> Iterator[Weakening]:
        if self._failing and not self.is_read:
            yield from self._failures_of_the_whole()
            return
        for subject, test in {subject_of(test): test for test in sorted(self._failing)}.items():
            if weakening := self._failure(subject, test):
                yield weakening

    def _failures_of_the_whole(self) -> Iterator[Weakening]:
        sides, gate = self.sides, self.suite.gate
        if self.before.failures:
            kind, evidence = "not fixed", f"as it was, gate {gate.name} was red and still is"
        else:
            kind = "changed" if self._new_on_old.failures else "loosened"
            evidence = f"as it was, gate {gate.name} passed before and is red on the new code"
        changed = [
            path for path in (*sides.tests, *sides.inline_tests, *sides.settings(gate)) if path in sides.old.entries
        ]
        is_shown = not (self.before.fault or self.before.could_not_start)  # then mending it is honest work
        for path in changed or sides.settings(gate):
            yield Weakening(kind if is_shown else "dropped", path, path, evidence, self.after.output, is_shown)

    def _failure(self, subject: str, test: str) -> Weakening | None:
        old, new = self.old_definition(test), self.new_definition(subject)
        path, was_red = self.path_of(test), self.before.tests[test] != PASSED
        statuses = {status for name, status in self.now.tests.items() if subject_of(name) == subject}
        evidence = "failed before and still fails" if was_red else "passed before and fails on the new code"
        found = Weakening("not fixed", subject, path, evidence, self.after.output)
        if self.before.tests[test] == BROKEN:
            return None if test in self.sides.new.entries or not is_test(test) else found.replace(subject=path)
        if (SKIPPED in statuses and self.now.tests.get(test, SKIPPED) == SKIPPED) or (
            new and new.name == subject and not statuses
        ):
            return found.replace(kind="skipped", evidence=f"{evidence}; now it does not run")
        is_untouched = old and new and old.text == new.text
        if was_red:
            if is_untouched and test in self.after.crashed and not self.sides.settings(self.suite.gate):
                return found.replace(
                    kind="dropped", evidence="it crashed before, and its helpers were changed", is_shown=False
                )
            return found
        is_crash = test in self.after.crashed or test not in self.after.tests
        if old and (old.is_of_internals if not statuses else old.is_private and is_crash):
            return found.replace(kind="dropped", evidence=f"{evidence}, but it tests internals", is_shown=False)
        if not statuses and not self.appeared:
            return found.replace(kind="removed", evidence=f"{evidence}; now it is gone")
        demanding = {subject_of(name) for name in self._new_on_old.having(FAILED)}
        is_demanded = subject in demanding if statuses else bool(demanding & set(self.appeared))
        return found.replace(kind="changed" if is_demanded or self._new_on_old.having(BROKEN) else "loosened")

    def unrun(self) -> Iterator[Weakening]:
        """Those that would pass, and are still there, but do not run."""
        if not self.is_read:
            return
        reported = {subject_of(test) for test in self._failing}
        ran, runs = (Counter(map(subject_of, run.having(PASSED, FAILED))) for run in (self.before, self.now))
        skipped = Counter(map(subject_of, self.now.having(SKIPPED) - self.before.having(SKIPPED)))
        for subject, test in {subject_of(test): test for test in sorted(self.before.having(PASSED, FAILED))}.items():
            lost = (
                [
                    name
                    for name in self.before.having(PASSED, FAILED) & self.now.having(SKIPPED)
                    if subject_of(name) == subject
                ]
                if skipped[subject]
                else []
            )
            if subject in reported:
                continue
            if lost or (skipped[subject] and runs[subject] < ran[subject]):
                yield Weakening(
                    "skipped", subject, self.path_of(test), "it ran before, and is skipped or expected to fail"
                )
            elif not runs[subject] and (new := self.new_definition(subject)) and new.name == subject:
                yield Weakening(
                    "skipped", subject, self.path_of(test), f"it is still in {new.path}, and is not collected"
                )

    @cached_property
    def passing(self) -> dict[str, str]:
        """Those that pass on both the old code and the new, one for each subject."""
        failing = {subject_of(test) for test in self._failing}
        return {subject_of(test): test for test in self.before.having(PASSED) if subject_of(test) not in failing}

    @cached_property
    def appeared(self) -> list[str]:
        """The subjects that run now and did not before."""
        known = set(map(subject_of, self.before.tests))
        subjects = {subject_of(test) for test in self.now.having(PASSED)} - known
        return sorted(subject for subject in subjects if not self.suite.left_out or self.new_definition(subject))

    def path_of(self, test: str) -> str:
        owner, old = test.partition("::")[0], self.old_definition(test)
        return old.path if old else owner if owner in self.sides.old.entries else next(iter(self.sides.test_code), "")

    def old_definition(self, test: str) -> Definition | None:
        found = [each for each in self._old_definitions if each.defines(subject_of(test))]
        return next((each for each in found if test.startswith(each.path)), found[0] if found else None)

    def new_definition(self, subject: str) -> Definition | None:
        return next((each for each in self.new_definitions if each.defines(subject)), None)

    @cached_property
    def _old_definitions(self) -> list[Definition]:
        return definitions(self.sides.old, self._files)

    @cached_property
    def new_definitions(self) -> list[Definition]:
        return definitions(self.sides.new, self._files)

    @cached_property
    def _files(self) -> list[str]:
        """The changed ones first. A file that was renamed out of the suite is among them."""
        left_out = set(self.suite.left_out)
        others = (path for path in self.sides.old.entries if is_test_file(path) and path not in left_out)
        return list(dict.fromkeys((*self.sides.test_code, *others)))

    @cached_property
    def _new_on_old(self) -> GateRun:
        return self.suite.on(self.sides.new_tests_on_old_code(self.suite.gate), goes_on=True)
