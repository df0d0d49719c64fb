"""What a command line would destroy, by the rules of some packs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from handrail.model.events import BeforeCall, Call
from handrail.model.record import Record
from handrail.model.views import Views
from handrail.packs.carriers import Run, runs_in
from handrail.packs.readers import READERS, Reading
from handrail.packs.rules import Pack, Rule, load_pack, match, only_shows
from handrail.packs.targets import Target, target_of


class Harm(Record):
    name: str  # of its rule
    rule: Rule
    evidence: str
    argv: tuple[str, ...] = ()


def harms_of(event: BeforeCall, packs: Iterable[str], views: Views) -> Iterator[Harm]:
    call = event.call
    runs = runs_in(call.command or "", event.origin.cwd, views.files)
    for pack in map(load_pack, packs):
        for name, rule in pack.rule.items():
            for effect in (each for each in call.effects if each.kind == rule.reader):
                yield Harm(name, rule, f"it writes over {effect.name}")
            for run in (each for each in runs if rule.is_for(each.command.program)):
                for evidence in _evidence(run, rule, pack, call, views):
                    yield Harm(name, rule, evidence, run.command.argv)


def _evidence(run: Run, rule: Rule, pack: Pack, call: Call, views: Views) -> Iterator[str]:
    command = run.command
    if only_shows(rule, command.args):
        return
    for found in READERS[rule.reader](Reading(run, rule, match(rule, command.args), call, views)):
        target = target_of(run, found.others, rule, call.command or "", views)
        if rule.names:
            target = Target((), tuple(name for name in (*target.things, *target.places) if re.search(rule.names, name)))
        if not target.is_spared(pack) and (target.things or not rule.names):
            name = str(target) or f"whatever is configured in {views.project.display(command.cwd)}"
            yield f"`{' '.join((command.program, *found.verbs))}` {found.harm}: {name}"
