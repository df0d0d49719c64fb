"""destructive: commands that throw work away. Its rules are data, in `destructive.toml`."""

from __future__ import annotations

import os
from collections.abc import Iterator

from handrail.guards import rule
from handrail.guards.rule import Rule
from handrail.model.events import BeforeCall
from handrail.model.guard import Guard, Results, Trial
from handrail.model.settings import Example, GuardSettings, Mode, Policy
from handrail.model.views import Views
from handrail.repo.files import read_text


class Settings(GuardSettings):
    mode: Mode = "ask"
    rules: tuple[Rule, ...] = ()
    derived = ("rules",)


def with_rules(name: str, settings: Settings, policy: Policy) -> Settings:
    import tomllib

    from handrail.shell.matching import compile_command

    shipped = tomllib.loads(read_text(os.path.join(os.path.dirname(__file__), "destructive.toml")) or "")
    rules = (
        Rule(
            mode="block",
            command=tuple(map(compile_command, table["command"])),
            path=(),
            content=(),
            tool=(),
            message=table["message"],
            blocks=tuple(map(Example, table["blocks"])),
            allows=tuple(map(Example, table["allows"])),
            summary=f"this command is destructive ({key})",
        )
        for key, table in shipped["rule"].items()
    )
    return settings.replace(rules=tuple(rules))


def check(event: BeforeCall, settings: Settings, views: Views) -> Results:
    for each in settings.rules:
        yield from rule.check(event, each, views)


def trials(settings: Settings, views: Views) -> Iterator[Trial]:
    for each in settings.rules:
        yield from rule.trials(each, views)


GUARD = Guard(
    name="destructive",
    purpose="force-push, reset --hard, rm -rf of the repository, and the like",
    events=(BeforeCall,),
    settings=Settings,
    check=check,
    trials=trials,
    derive=with_rules,
    cues=lambda settings: [pattern.needs for each in settings.rules for pattern in each.command],
)
