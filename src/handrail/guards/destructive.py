"""destructive: commands that throw work away. Its rules are data, in `policy/destructive.toml`."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.guards import rule
from handrail.model.events import Event
from handrail.model.record import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards import Results, Trial
    from handrail.guards.world import World


def check(event: Event, settings: Json, world: World) -> Results:
    for each in settings["rules"]:
        yield from rule.check(event, each, world)


def trials(settings: Json, world: World) -> Iterator[Trial]:
    for each in settings["rules"]:
        yield from rule.trials(each, world)
