"""definers: a SECURITY DEFINER function lets nobody act as another user, and has a pinned search_path."""

import re
from collections.abc import Iterator

from handrail.postgres.bench import Bench
from handrail.postgres.checks.impersonation import impersonation
from handrail.postgres.flaws import Flaw
from handrail.postgres.objects import Function, words

_NAMED_TABLE = r'(?i)\b(?:from|join|into|update|using)\s+(?:only\s+)?("(?:[^"]|"")+"|[\w$]+)(?![\w$]|\s*\.)'


def examined(bench: Bench) -> list[Function]:
    return [each for each in bench.catalog.functions if each.definer and each.own]


def check(bench: Bench) -> Iterator[Flaw]:
    # One on `auth.users` runs in the platform's session, where no client chooses the path.
    written = (each for each in bench.catalog.relations.values() if each.name != "auth.users")
    triggers = {oid for each in written for oid in each.triggers}
    conditions = words(" ".join(policy.condition for table in bench.catalog.tables for policy in table.policies))
    for function in bench.counted(examined(bench), bench.progress):
        if function.callers and (flaw := impersonation(bench, function)):
            yield flaw
        if function.callers or function.oid in triggers or function.bare in conditions:
            yield from _loose_path(bench, function)


def plant(bench: Bench) -> tuple[str, list[str]]:
    head = "create function public.handrail_planted({}) returns setof text language sql security definer"
    grant = "grant usage on schema public to public; grant execute on function public.handrail_planted to public"
    for table in bench.catalog.tables:
        for name in bench.people.columns(table) if table.own and table.secured else ():
            column = table.columns[name]
            body = f"select t::text from {table.sql} t where t.{column.sql} = $1"
            if all(
                bench.session.probe(f"table {table.sql}", bench.actor(role, bench.people.stranger)).count == 0
                for role in bench.roles
            ):
                made = f"{head.format(f'p_user {column.declared}')} set search_path = '' as $planted${body}$planted$"
                return f"a function that gives anyone a user's rows of {table.name}", [f"{made}; {grant}"]
    return "a function without a search_path", [f"{head.format('')} as $$select 'planted'$$; {grant}"]


def _loose_path(bench: Bench, function: Function) -> Iterator[Flaw]:
    role = next(iter(function.callers), bench.roles[0])
    setting = next((each.partition("=")[2] for each in function.settings if each.startswith("search_path=")), None)
    schemas = [each.strip() for each in (setting or "").split(",") if each.strip() not in ("", '""')]
    fix = f"alter routine {function.signature} set search_path = "
    tables = [
        each for each in bench.catalog.tables if each.bare in words(" ".join(re.findall(_NAMED_TABLE, function.source)))
    ]
    shadow = f"create temp table {bench.quoted(tables[0].bare)} ()" if tables else None
    if setting is None:
        schemas = ["public", function.schema_sql]
        if bench.settings.preset:
            schemas.append("extensions")
        path = dict.fromkeys([*schemas, "pg_temp"])
        message = "its search_path is not pinned, so a caller chooses what its unqualified names mean"
        statement = shadow or "set search_path = pg_temp, public, pg_catalog"
        yield Flaw("definers", function.name, message, role, None, statement, f"{fix}{', '.join(path)};")
        return
    actor = bench.actor(role, bench.people.stranger)
    safe = [each for each in schemas if each != "pg_temp"]
    if shadow and schemas[-1:] != ["pg_temp"] and bench.session.probe(shadow, actor).ok:
        message = (
            f"its search_path does not end in pg_temp, so a caller's temporary table stands in for {tables[0].name}"
        )
        yield Flaw(
            "definers", function.name, message, role, actor.user, shadow, f"{fix}{', '.join((*safe, 'pg_temp'))};"
        )
    for schema in safe:
        statement = f"create table {schema}.handrail_probe ()"
        if bench.session.probe(statement, actor).ok:
            message = f"its search_path includes {schema}, where {role} may create objects"
            fix = f"revoke create on schema {schema} from public, {bench.quoted(role)};"
            yield Flaw("definers", function.name, message, role, actor.user, statement, fix)
