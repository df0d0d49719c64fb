"""The guards that a policy can name: handrail's own, and those that installed packages offer."""

from collections.abc import Iterable
from importlib.metadata import entry_points

from handrail.guards import MODULES
from handrail.model.events import Event
from handrail.model.guard import Guard, load_guard
from handrail.model.settings import GuardSettings, Policy
from handrail.policy.schema import model_of
from handrail.text.wording import describe

ENTRY_POINT_GROUP = "handrail.guards"


def built_in_guards() -> dict[str, Guard]:
    """By where each is declared."""
    return {source: load_guard(source) for source in (f"handrail.guards.{name}:GUARD" for name in MODULES)}


def guards_for(tables: Iterable[str]) -> dict[str, Guard]:
    """A package's guard is not even imported unless the policy has its table. Raises GuardUnusable."""
    guards = built_in_guards()
    known = {*Policy._fields, *(guard.name for guard in guards.values())}
    for name in (name for name in tables if name not in known):
        sources = sorted({f"{each.module}:{each.attr}" for each in entry_points(group=ENTRY_POINT_GROUP, name=name)})
        if len(sources) > 1:
            raise GuardUnusable(name, f"several packages offer it ({', '.join(sources)})")
        guards |= {source: _load(name, source) for source in sources}
    return guards


class GuardUnusable(Exception):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"the guard `{name}` cannot be used: {cause}")
        self.name = name


def _load(name: str, source: str) -> Guard:
    try:
        guard = load_guard(source)
        model_of(guard.settings, name).model_validate({})  # each setting has a default, and a type that can be stored
        events = [event for event in guard.events if not issubclass(event, Event)]
    except (Exception, SystemExit) as error:  # whatever another package does on import
        raise GuardUnusable(name, describe(error)) from None
    if guard.name != name:
        raise GuardUnusable(name, f"{source} calls itself `{guard.name}`")
    if events or not guard.events or not issubclass(guard.settings, GuardSettings):
        raise GuardUnusable(name, "its `events` must be event classes, and its `settings` a GuardSettings")
    return guard
