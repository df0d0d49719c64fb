"""A fix is offered only once it has been seen to close the hole."""

from collections.abc import Callable, Iterable
from itertools import islice

from handrail.postgres.bench import Bench
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.deeds import Deed
from handrail.postgres.isolation.intent import admitting
from handrail.postgres.objects import Policy, Relation

_CLAUSES = "select pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid) from pg_policy"
_RECURSION = "42P17"


def first_that_closes(bench: Bench, fixes: Iterable[str], is_open: Callable[[], bool]) -> str | None:
    for fix in fixes:
        with bench.session.undone():
            if bench.session.attempt(fix).ok and not is_open():
                return fix
    return None


def policy_fix(cast: Cast, table: Relation, deed: Deed, conditions: Iterable[str], owners: Deed | None) -> str | None:
    """The gentlest: drop the policy if the owner does not need it, or else narrow it; failing that, take the right."""
    bench, policies = cast.bench, admitting(cast.bench, table, deed)
    drop = " ".join(f"drop policy if exists {each.sql} on {table.sql};" for each in policies)
    narrowed = (" ".join(_narrowed(bench, table, each, condition) for each in policies) for condition in conditions)

    def is_open_or_broken() -> bool:
        recurses = bench.session.probe(deed.statement, deed.actor).code == _RECURSION
        return recurses or deed.works(bench) or (owners is not None and not owners.works(bench))

    gentle = first_that_closes(bench, (*[drop] * bool(owners), *islice(narrowed, 4)), is_open_or_broken)
    blunt = (drop, f"revoke {deed.command} on {table.sql} from {bench.holders(deed.actor.role, table)};")
    is_needed = any(each.command == "all" for each in policies)  # for its other commands
    return gentle or first_that_closes(bench, blunt[:: -1 if is_needed else 1], lambda: deed.works(bench))


def clauses(bench: Bench, table: Relation, policy: Policy) -> tuple[str | None, str | None]:
    """USING and WITH CHECK as they are now, with every name qualified."""
    with bench.session.undone():
        bench.session.rows("set local search_path = pg_catalog")
        rows = bench.session.rows(f"{_CLAUSES} where (polrelid, polname) = (%s, %s)", table.oid, policy.name)
    using, check = (" ".join(each.split()) if each else None for each in (rows[0] if rows else (None, None)))
    return using, check


def altered(table: Relation, policy: Policy, using: str | None, check: str | None) -> str:
    parts = (f" {name} ({clause})" for name, clause in (("using", using), ("with check", check)) if clause)
    return f"alter policy {policy.sql} on {table.sql}{''.join(parts)};"


def without_columns(bench: Bench, table: Relation, role: str, command: str, names: Iterable[str]) -> str:
    holders, lost = bench.holders(role, table), set(names)
    kept = [name for name in bench.granted(role, table, command) if name not in lost]
    fix = f"revoke {command} on {table.sql} from {holders};"
    return f"{fix} grant {command} ({table.listed(kept)}) on {table.sql} to {holders};" if kept else fix


def _narrowed(bench: Bench, table: Relation, policy: Policy, condition: str) -> str:
    def narrow(clause: str | None) -> str | None:
        return clause and (condition if clause == "true" else f"({clause}) and {condition}")

    return altered(table, policy, *map(narrow, clauses(bench, table, policy)))
