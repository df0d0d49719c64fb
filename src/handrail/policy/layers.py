"""The user's own policy lies under each project's: its rules and protected paths add, and the project's keys win."""

from collections.abc import Iterator
from dataclasses import dataclass

from handrail.model.record import Json
from handrail.policy.reading import parse
from handrail.repo.files import read_text
from handrail.repo.project import Project

PROTECTED = "protect.paths"


@dataclass(frozen=True)
class Source:
    key: str  # with dots
    file: str
    is_overridden: bool = False


def merged(tables: Json, users: Json) -> Json:
    """Without the user's protected paths, which are added once the defaults are filled in."""
    result = dict(tables)
    for name, below in _beneath(tables, users).items():
        if name == "protect":
            below = {key: value for key, value in below.items() if key != "paths"}
        result[name] = below | tables.get(name, {}) if isinstance(below, dict) else tables.get(name, below)
    return result


def sources_of(project: Project) -> list[Source]:
    """Where each key that is written anywhere is set. Raises PolicyError."""
    tables, users = (parse(read_text(path), path) for path in (project.policy_file, project.user_policy_file))
    own = list(keys_of(tables))
    beneath = keys_of(_beneath(tables, users))
    return [
        *(Source(key, project.policy_file) for key in own),
        *(Source(key, project.user_policy_file, key in own and key != PROTECTED) for key in beneath),
    ]


def keys_of(tables: Json) -> Iterator[str]:
    for name, table in tables.items():
        yield from (f"{name}.{key}" for key in table) if isinstance(table, dict) else (name,)


def _beneath(tables: Json, users: Json) -> Json:
    """A rule whose name the project has taken still applies, under another."""
    taken = tables.get("rule", {})
    rules = {f"user-{name}" if name in taken else name: rule for name, rule in users.get("rule", {}).items()}
    return users | {"rule": rules} if rules else users
