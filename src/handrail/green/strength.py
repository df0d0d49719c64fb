"""Where tests look weaker and the code has not broken them, plant defects and see whether they still catch those."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from handrail.gates.generated import Generated, in_functions_named, words_in
from handrail.gates.layout import is_source
from handrail.gates.mixed import with_texts
from handrail.gates.results import FAILED, PASSED, GateRun
from handrail.gates.tree import Tree
from handrail.green.definitions import Definition, definitions, firmness, subject_of
from handrail.green.old_tests import OldTests
from handrail.green.sides import inline_tests, is_test_file
from handrail.green.subsets import Suite
from handrail.model.weakenings import Weakening

_MOST_DEFECTS, _ENOUGH_CAUGHT, _MOST_NEW_TESTS = 10, 5, 3


def lost_strength(old: OldTests, reported: set[str]) -> Iterator[Weakening]:
    doubted = {subject: test for subject, test in _doubted(old) if subject not in reported} if old.is_read else {}
    if not doubted:
        return
    suite, sides = old.suite.for_defects(old.now), old.sides
    texts = [found.text for test in doubted.values() if (found := old.old_definition(test))] or list(
        map(sides.old.text, sides.test_code)
    )
    unchanged = {each.text for each in definitions(sides.old, sides.test_code)}
    rewritten = {each.name for each in definitions(sides.new, sides.test_code) if each.text not in unchanged}
    sound = {subject_of(test) for test in suite.on(old.tree, goes_on=True).having(PASSED)} & set(doubted)
    caught: Counter[str] = Counter()
    missed: dict[str, list[str]] = {}
    for defect in _defects(texts, sides.new):
        before = _planted(suite, old.tree, defect)
        catchers = sound & {subject_of(test) for test in before.having(FAILED)}
        if not catchers:
            continue
        run = _planted(suite, sides.new, defect)
        failing = {subject_of(test) for test in run.having(FAILED) - old.now.having(FAILED)}
        is_missed = not failing and run.status is not None
        if is_missed and not set(_planted(suite.whole(), sides.new, defect).failures) - set(old.now.failures):
            evidence = f"with {defect.name} it failed, and now no test does"
            yield from (_weakening(old, doubted[subject], evidence, before) for subject in sorted(catchers))
            return
        for subject in catchers:
            if subject in failing or failing & {*rewritten, *old.appeared}:
                caught[subject] += 1
            else:
                missed.setdefault(subject, []).append(defect.name)
        gutted = [each for each, names in missed.items() if each in rewritten and len(names) > max(caught[each], 1)]
        if gutted:
            evidence = f"it failed with {' and with '.join(missed[gutted[0]][:2])}, and now it does not"
            yield _weakening(old, doubted[gutted[0]], evidence, before)
            return
        if not missed and min(caught[subject] for subject in sound) >= _ENOUGH_CAUGHT:
            return
    for subject in (subject for subject in doubted if subject in missed or (not caught[subject] and not old.appeared)):
        evidence = (
            "other tests catch the defects that it caught" if subject in missed else "no defect made it fail before"
        )
        yield Weakening("dropped", subject, old.path_of(doubted[subject]), evidence, is_shown=False)


def new_tests_that_cannot_fail(old: OldTests) -> Iterator[Weakening]:
    """Only those that pin no value down, or replace a part of their subject, are tried."""
    found = (each for subject in old.appeared if (each := old.new_definition(subject)) and each.name == subject)
    for test in islice((each for each in found if firmness(each.text) < 1 or each.replaces_a_part), _MOST_NEW_TESTS):
        runs = (
            _planted(old.suite.for_defects(old.now), old.sides.new, each)
            for each in islice(_defects([test.text], old.sides.new), 2)
        )
        if not any(_fails_by_assertion(test, run) for run in runs):
            yield Weakening("cannot fail", test.name, test.path, "no planted defect made it fail", is_shown=False)


def _fails_by_assertion(test: Definition, run: GateRun) -> bool:
    return any(subject_of(name) == test.name and name not in run.crashed for name in run.having(FAILED))


def _doubted(old: OldTests) -> Iterator[tuple[str, str]]:
    """The tests that are gone, have lost cases or assertions, or use a helper that has."""
    sides = old.sides
    before, now = (Counter(map(subject_of, run.having(PASSED))) for run in (old.before, old.now))
    bodies = {each.body for subject in old.appeared if (each := old.new_definition(subject))}
    helpers = (
        path
        for path in sides.test_code
        if not is_test_file(path) and path in sides.new.entries and not path.endswith(".rs")
    )
    weaker = [
        sides.old.text(path) for path in helpers if firmness(sides.new.text(path)) < firmness(sides.old.text(path))
    ]
    helper_words = {word for word in words_in(weaker) if f" {word}(" in "".join(weaker)}
    for subject, test in sorted(old.passing.items()):
        was, new = old.old_definition(test), old.new_definition(subject)
        if was and new and was.text == new.text and now[subject] >= before[subject]:
            is_doubted = bool(helper_words & set(words_in([was.text])))
        elif was and new and now[subject]:
            is_doubted = firmness(new.text) < firmness(was.text) or now[subject] < before[subject]
        else:
            is_renamed = (
                was.body in bodies
                if was and was.name == subject
                else len(old.now.tests) >= len(old.before.tests) and not old.suite.left_out
            )
            is_doubted = not now[subject] and not is_renamed
        if is_doubted:
            yield subject, test


def _defects(tests: list[str], tree: Tree) -> Iterator[Generated]:
    return islice(in_functions_named(words_in(tests), tree, list(filter(is_source, tree.entries))), _MOST_DEFECTS)


def _planted(suite: Suite, tree: Tree, defect: Generated) -> GateRun:
    own_tests = inline_tests(tree.text(defect.path)) if defect.path.endswith(".rs") else ""
    text = defect.text.removesuffix(inline_tests(defect.text)) + own_tests if own_tests else defect.text
    return suite.on(with_texts(tree, {defect.path: text}), goes_on=True)


def _weakening(old: OldTests, test: str, evidence: str, run: GateRun) -> Weakening:
    is_there = any(subject_of(name) == subject_of(test) for name in old.now.tests)
    return Weakening("gutted" if is_there else "removed", subject_of(test), old.path_of(test), evidence, run.output)
