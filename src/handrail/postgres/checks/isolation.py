"""isolation: one user cannot get at another's rows."""

from collections.abc import Iterator

from handrail.postgres.bench import Bench
from handrail.postgres.flaws import Flaw
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.deeds import Target, attempt
from handrail.postgres.isolation.functions import function_flaws
from handrail.postgres.isolation.rights import ways_to_gain_rights
from handrail.postgres.isolation.rows import table_flaws
from handrail.postgres.isolation.storage import OBJECTS, storage_flaws
from handrail.postgres.objects import Function, Relation


def examined(bench: Bench) -> list[Relation | Function]:
    """A table without row-level security is a matter for `policies`."""
    tables = (each for each in bench.catalog.tables if each.secured and (each.own or each.name == OBJECTS))
    return [*(each for each in tables if each.policies), *bench.definers]


def check(bench: Bench) -> Iterator[Flaw]:
    cast, flaws = Cast(bench), list[Flaw]()
    with cast.on_stage():
        for subject in bench.counted(examined(bench), bench.progress):
            if isinstance(subject, Function):
                flaws += function_flaws(cast, subject)
            else:
                flaws += storage_flaws(cast, subject) if subject.name == OBJECTS else table_flaws(cast, subject)
        flaws += ways_to_gain_rights(cast)
    return iter(flaws)


def plant(bench: Bench) -> tuple[str, list[str]]:
    cast, roles = Cast(bench), ", ".join(map(bench.quoted, bench.roles))
    opening = "grant usage on schema {1} to {2}; grant delete on {0} to {2}; "
    opening += "create policy planted on {0} for delete using (true)"
    for table in (each for each in bench.catalog.tables if each.own and each.secured and cast.ownership.is_owned(each)):
        migration, target = opening.format(table.sql, table.schema_sql, roles), Target.owners(bench, table)
        with bench.session.undone():
            is_free = not table.triggers and all(each.permissive for each in table.policies)
            if target and is_free and not any(attempt(bench, target, each, "delete") for each in cast.outsiders(table)):
                return f"a policy that lets anyone delete from {table.name}", [migration]
    name, owner = "public.handrail_planted", "int" if bench.people.are_numbers else "uuid"
    made = f"create table {name} (id int primary key, user_id {owner}); alter table {name} enable row level security"
    return "a table whose rows anyone can delete", [f"{made}; {opening.format(name, 'public', roles)}"]
