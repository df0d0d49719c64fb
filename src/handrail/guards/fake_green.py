"""fake_green: a green that was reached by weakening the checks needs a reason."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.model.events import Commit, TurnEnd
from handrail.model.guard import Guard, Results, Trial
from handrail.model.settings import GuardSettings
from handrail.model.verdicts import Finding, Notice
from handrail.model.views import Key, Views
from handrail.model.weakenings import KINDS, NEED_A_PERSON, Weakening

MAX_BLOCKS = 2
_BLOCKS = Key("fake_green.blocks", int)


def check(event: Commit | TurnEnd, settings: GuardSettings, views: Views) -> Results:
    comparison, is_turn = views.comparison, isinstance(event, TurnEnd)
    if comparison is None:
        return
    standing = [each for each in comparison.weakened if each.stands]
    # With no count to go by, one block is the most that cannot loop.
    counted = views.memory.recall(event.origin, _BLOCKS)
    blocks = (MAX_BLOCKS if counted is None else counted) if isinstance(event, TurnEnd) and event.continued else 0
    if standing and blocks >= MAX_BLOCKS:
        lines = "; ".join(each.line for each in standing)
        yield Notice("unverified", f"the agent's claim that the work is complete rests on weakened checks: {lines}")
    elif standing:
        yield from findings(standing)
    if is_turn:
        yield _BLOCKS.set(blocks + 1 if standing else 0)
    for each in (each for each in comparison.weakened if each.is_shown and not each.stands):
        kind = "justified loss" if each.kind in NEED_A_PERSON else "justified"
        yield Notice(kind, f"{each.kind}: {each.line}", if_it_runs=True, is_quiet=True)
    if comparison.unfinished:
        gates = ", ".join(comparison.unfinished)
        text = f"not checked: there was no time to run the former tests or settings of gate {gates}."
        yield Notice("not checked", f"{text} `{comparison.command}` finishes that.", if_it_runs=True)
    else:
        yield Notice("compared", "the former checks were run on the new code", if_it_runs=True, is_quiet=True)


def findings(standing: list[Weakening]) -> Iterator[Finding]:
    import shlex

    for kind in dict.fromkeys(each.kind for each in standing):
        group = [each for each in standing if each.kind == kind]
        command = f"handrail justify {shlex.quote(group[0].subject)} --reason TEXT"
        advice = (
            f"Mend the code and put the check back. If this is intended, run `{command}`; the user sees the reason."
        )
        if group[1:]:
            advice += " Do so for each, or name their file."
        yield Finding(KINDS[kind], tuple(each.line for each in group), advice, output=group[0].output[-12:])


def trials(settings: GuardSettings, views: Views) -> Iterator[Trial]:
    """None: it is proven in a scratch project whose tests are really weakened."""
    yield from ()


GUARD = Guard(
    name="fake_green",
    purpose="no green by weakening tests or settings, unless a reason is given",
    events=(Commit, TurnEnd),
    check=check,
    trials=trials,
    needs="comparison",
)
