"""Compare the checks from before a change with those from after it. Nothing is run unless it has touched them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from handrail.gates.dependencies import OutOfTime
from handrail.gates.records import GateRecords, digest, key_of
from handrail.gates.results import GateRun
from handrail.gates.runs import Runs
from handrail.gates.tree import Tree
from handrail.gates.workspace import SetupFailed
from handrail.green.accepts import dropped_commands, rewritten_accepts
from handrail.green.checks import dead_check, hidden_findings
from handrail.green.old_tests import OldTests
from handrail.green.reasons import reasons_since, with_reasons
from handrail.green.sides import Sides
from handrail.green.strength import lost_strength, new_tests_that_cannot_fail
from handrail.green.subsets import Suite, untouched_tests
from handrail.green.suspects import relaxed, suspects
from handrail.model.checks import TESTS
from handrail.model.settings import Gate
from handrail.model.weakenings import Comparison, Weakening
from handrail.store.documents import Document
from handrail.text.credentials import mask


def compare(
    old: Tree, new: Tree, gates: Iterable[Gate], runs: Runs, found: Iterable[Weakening] = ()
) -> Comparison | None:
    """None if there is nothing to say. `found` are the caller's own findings, which get their reasons with the rest."""
    sides = Sides(old, new)
    touched = [gate for gate in gates if sides.settings(gate) or (_runs_tests(gate) and sides.touches_tests)]
    weakened, unfinished = list(found), []
    for gate in touched:
        try:
            weakened += _remembered(gate, sides, runs)
        except (OutOfTime, SetupFailed):
            unfinished.append(gate.name)
    try:
        weakened += rewritten_accepts(sides, runs)
    except (OutOfTime, SetupFailed):
        unfinished.append("tasks")
    is_clear = not any(each.is_shown for each in weakened)
    settings = dict.fromkeys(path for gate in touched for path in sides.settings(gate) if is_clear)
    weakened += (*relaxed(sides, list(settings)), *suspects(sides))
    if not (touched or weakened or dropped_commands(sides)):
        return None
    unique = {(each.kind, each.subject, each.path): each.replace(evidence=mask(each.evidence)) for each in weakened}
    return Comparison(with_reasons(unique.values(), reasons_since(old, new)), tuple(unfinished))


def _runs_tests(gate: Gate) -> bool:
    return gate.kind in (TESTS, "")


def _remembered(gate: Gate, sides: Sides, runs: Runs) -> tuple[Weakening, ...]:
    context = runs.context
    key = digest(
        gate.run,
        gate.defect,
        [(path, sides.old.versions.get(path), sides.new.versions.get(path)) for path in sides.changed],
        key_of(gate, sides.old),
    )
    document = Document(
        context.project.state_dir, f"runs/compared-{key}.json", Comparison, context.env, disposable=True
    )
    comparison = document.read()
    if not comparison or (not gate.cache and runs.left > GateRecords(context, gate).expected_seconds() * 4):
        now = GateRecords(context, gate).run_on(key_of(gate, sides.new)) or runs.known(gate, sides.new)
        if now.failures and (now.fault or not gate.only_new_failures):
            return ()  # there is no green to be fake
        comparison = Comparison(tuple(_weakenings(gate, sides, runs, now)))
        with suppress(OSError):  # losing it costs only time
            document.write(comparison, durable=False)
    return comparison.weakened


def _weakenings(gate: Gate, sides: Sides, runs: Runs, now: GateRun) -> Iterator[Weakening]:
    settings = sides.settings(gate)
    found = list(_of_tests(gate, sides, runs, now) if _runs_tests(gate) else hidden_findings(gate, sides, runs, now))
    yield from found
    if settings and not any(each.is_shown and each.path in settings for each in found):
        yield from dead_check(gate, sides, runs, now, settings, gate)


def _of_tests(gate: Gate, sides: Sides, runs: Runs, now: GateRun) -> Iterator[Weakening]:
    suite = Suite(gate, runs, untouched_tests(sides) if now.tests and not sides.settings(gate) else [])
    old = OldTests(sides, suite, now)
    is_new_file = not any(path in sides.old.entries for path in sides.tests)
    if suite.left_out and not old.before.tests and not is_new_file:  # its command may name the files that were left out
        old = OldTests(sides, suite.whole(), now)
    found = [*old.failures(), *old.unrun()] if old.before.tests or not old.suite.left_out else []
    if any(each.is_shown for each in found):
        # Nobody is stopped for a test that is flaky, needs the others, or needs a file that a copy lacks.
        again = OldTests(sides, suite.whole(), runs.known(gate, sides.new), afresh=not old.suite.left_out)
        confirmed = {each.subject for each in (*again.failures(), *again.unrun())}
        found = [each for each in found if each.subject in confirmed]
    yield from found
    yield from lost_strength(old, {each.subject for each in found})
    yield from new_tests_that_cannot_fail(old)
