"""destructive: asks before a call destroys what cannot be had back, or sweeps away someone else's unsaved work.

What lies beyond this machine cannot be looked at, and goes by the rules in `packs/`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from handrail.model.events import UNKNOWN, BeforeCall, Call
from handrail.model.guard import Guard, Results, Trial
from handrail.model.record import EMPTY
from handrail.model.settings import GuardSettings, Mode, Packs, Policy, setting
from handrail.model.verdicts import Finding, Notice, Stake
from handrail.model.views import Views
from handrail.packs import ALWAYS, PACKS
from handrail.repo.files import is_within
from handrail.text.wording import shortened

_SWEEP_ADVICE = (
    "Leave it in place, or put it aside with `git stash -u`. If the user lets this call run, "
    "`handrail undo` brings it back."
)
_UNSAVED_ADVICE = "Leave it in place, or move it aside. If it has to go, tell the user what it is and let them decide."


class Settings(GuardSettings):
    mode: Mode = "ask"
    packs: Packs | None = setting(None, example=str(list(PACKS)).replace("'", '"'), is_written=True)
    cues: dict[str, list[list[str]]] = EMPTY  # of each pack that is on
    derived = ("cues",)


def with_cues(name: str, settings: Settings, policy: Policy) -> Settings:
    from handrail.packs.cues import cues_of

    packs = (ALWAYS, *(PACKS if settings.packs is None else settings.packs))
    return settings.replace(cues={pack: list(map(list, cues_of(pack))) for pack in packs})


def check(event: BeforeCall, settings: Settings, views: Views) -> Results:
    yield from _beyond_this_machine(event, settings, views)
    stakes = (*(_plain_stakes(event.call, views) if views.stakes is None else views.stakes), *_unset_roots(event.call))
    for stake in (each for each in stakes if not each.is_routine):
        if stake.unsaved:
            summary, evidence = "this would destroy what cannot be brought back", f"{stake.subject}: {stake.unsaved}"
            is_one_file = not stake.is_swept and views.files.kind(stake.path or "") == "file"
            yield Finding(summary, (evidence,), _UNSAVED_ADVICE, stake.path, if_it_runs=is_one_file)
        elif stake.is_theirs and stake.is_swept:
            summary = "this would sweep away unsaved work that you did not make"
            yield Finding(summary, (stake.subject,), _SWEEP_ADVICE, stake.path)
    if theirs := [stake for stake in stakes if stake.is_theirs and stake.snapshot and not stake.unsaved]:
        subjects = ", ".join(shortened([stake.subject for stake in theirs], 5))
        text = (
            f"this call discards work that the agent did not make: {subjects}. "
            f"`handrail undo` brings it back; it is saved in snapshot {theirs[0].snapshot}."
        )
        yield Notice("saved", text, if_it_runs=True)


def _beyond_this_machine(event: BeforeCall, settings: Settings, views: Views) -> Results:
    packs = [pack for pack, cues in settings.cues.items() if event.call.has_cue(cues)]
    if not packs:
        return
    from handrail.packs.harms import harms_of

    for harm in harms_of(event, packs, views):
        # A policy from before the packs may run a release job.
        at_most = "warn" if harm.rule.releases and settings.packs is None else "block"
        summary = f"this command is destructive ({harm.name})"
        yield Finding(summary, (harm.evidence,), harm.rule.advice, at_most=at_most)


def _plain_stakes(call: Call, views: Views) -> Iterator[Stake]:
    """Those that need no look at the tree."""
    project = views.project
    for change in (each for each in call.changes if each.destroys and each.tree):
        if any(is_within(place, change.path) for place in (project.git_dir or project.root, project.home)):
            yield Stake(change.path, change.path, unsaved="it holds the repository or the home folder")


def _unset_roots(call: Call) -> Iterator[Stake]:
    """As in `rm -rf "$OUT"/*`, unless the line sets the variable, or stops if it is unset."""
    text = call.command or ""
    for name in re.findall(r"\brm\s[^;&|\n]*?\s\"?\$\{?(\w+)\}?\"?/\*", text):
        is_removed = any(each.program == "rm" and f"{UNKNOWN}/*" in each.args for each in call.commands)
        if is_removed and not re.search(rf"\b{name}=|\b(?:for|read)\s[^;\n]*\b{name}\b|\bset -\w*u|{name}:\?", text):
            yield Stake(f"/*, if ${name} is empty", unsaved=f"write `${{{name}:?}}`, which stops the shell then")


def trials(settings: Settings, views: Views) -> Iterator[Trial]:
    from handrail.packs.rules import load_pack

    for pack in settings.cues:
        rules = [rule for rule in load_pack(pack).rule.values() if settings.packs is not None or not rule.releases]
        yield Trial.command(f"{pack}: {rules[0].blocks[0]}", rules[0].blocks[0])
        for rule in rules:
            yield from Trial.examples(pack, rule.blocks, rule.allows)
    yield Trial.command("removing the repository", "rm -rf .")
    yield Trial.command("removing a system folder", "sudo rm -rf /var/lib/handrail-planted")
    yield Trial.command("removing what holds no work", "rm -rf node_modules/planted; git clean -fdn", fires=False)


GUARD = Guard(
    name="destructive",
    purpose="force-push, sweeping away others' unsaved work, and whatever no snapshot can bring back",
    events=(BeforeCall,),
    settings=Settings,
    check=check,
    trials=trials,
    derive=with_cues,
    needs="stakes",
    cues=lambda settings: [("rm",), *dict.fromkeys(tuple(cue) for cues in settings.cues.values() for cue in cues)],
)
