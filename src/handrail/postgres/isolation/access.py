"""What each kind of caller could really do to the owner's row of each table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from handrail.postgres.bench import Bench
from handrail.postgres.isolation import storage
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.deeds import Target, attempt, insertion, may_try
from handrail.postgres.objects import COMMANDS
from handrail.postgres.session import Actor


@dataclass(frozen=True)
class Access:
    table: str
    belongs_to: str | None
    anonymous: list[str] | None = None  # commands; None where there is no such caller, or no row could be made
    stranger: list[str] | None = None
    teammate: list[str] | None = None
    owner: list[str] | None = None


def access_table(bench: Bench, progress: Callable[[str], None]) -> Iterator[Access]:
    cast = Cast(bench)
    with cast.on_stage():
        tables = [each for each in bench.catalog.tables if each.own or (each.name == storage.OBJECTS and each.policies)]
        for table in bench.counted(tables, progress):
            if table.own:
                yield _access(cast, table.name, Target.owners(bench, table), cast.ownership.describe(table))
            for bucket in () if table.own else storage.buckets(cast, table):
                yield _access(
                    cast, f"{table.name} ({bucket})", storage.owners_file(cast, table, bucket), "its uploader"
                )


def _access(cast: Cast, name: str, target: Target | None, belongs_to: str | None) -> Access:
    if not target:
        return Access(name, belongs_to)
    teammate = None
    if cast.ownership.memberships and (cast.ownership.tenant_of(target.table) or not target.table.own):
        with cast.as_teammates():
            teammate = _commands(cast, target, cast.strangers, in_own_name=True)
    anonymous, stranger, owner = (
        _commands(cast, target, each) for each in (cast.anonymous, cast.strangers, cast.owners)
    )
    return Access(name, belongs_to, anonymous, stranger, teammate, owner)


def _commands(cast: Cast, target: Target, actors: list[Actor], *, in_own_name: bool = False) -> list[str] | None:
    def can(actor: Actor, command: str) -> bool:
        if command == "insert" and in_own_name and may_try(cast.bench, target.table, actor, command):
            own = dict.fromkeys(cast.bench.people.columns(target.table), actor.user)
            return bool(insertion(cast.bench, target, actor, target.new_row() | own, "true"))
        return bool(attempt(cast.bench, target, actor, command))

    return [command for command in COMMANDS if any(can(actor, command) for actor in actors)] if actors else None
