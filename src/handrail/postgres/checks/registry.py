"""registry: a client role can call no function beyond those listed for it."""

from collections.abc import Iterator

from handrail.postgres.bench import Bench
from handrail.postgres.checks.calls import Calls
from handrail.postgres.flaws import Flaw
from handrail.postgres.objects import Function
from handrail.postgres.session import literal


def examined(bench: Bench) -> list[Function]:
    return [each for each in bench.catalog.functions if each.own]


def check(bench: Bench) -> Iterator[Flaw]:
    listed = [(resolve(bench, signature), roles) for signature, roles in (bench.settings.functions or {}).items()]
    for function in examined(bench):
        allowed = [role for each, roles in listed if each is function for role in roles]
        if extra := [role for role in function.callers if role not in allowed]:
            routine, kept = f"routine {function.signature}", [role for role in function.callers if role in allowed]
            fix = f"revoke execute on {routine} from {_holders(bench, function, extra)};"
            if kept:
                fix += f" grant execute on {routine} to {', '.join(map(bench.quoted, kept))};"
            message = f"{' and '.join(extra)} can call {function.signature}, which [postgres.functions] does not allow"
            yield Flaw("registry", function.name, message, extra[0], None, Calls(bench, function).statement({}), fix)


def plant(bench: Bench) -> tuple[str, list[str]]:
    return "a function open to everyone", [
        "create function public.handrail_planted() returns int language sql as 'select 1';"
        "grant usage on schema public to public; grant execute on function public.handrail_planted() to public"
    ]


def resolve(bench: Bench, signature: str) -> Function | None:
    """However its types are spelt."""
    found = bench.session.attempt(f"select to_regprocedure({literal(signature)})::oid").rows
    printed = (each for each in bench.catalog.functions if signature == f"{each.name}({each.arguments})")
    return next((each for each in bench.catalog.functions if (each.oid,) in found), next(printed, None))


def _holders(bench: Bench, function: Function, roles: list[str]) -> str:
    query = """
        select distinct case grantee when 0 then 'public' else grantee::regrole::text end
        from pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner))), unnest(%s::text[]) as client
        where oid = %s and case grantee when 0 then true else pg_has_role(client, grantee, 'usage') end order by 1
    """
    return ", ".join(name for (name,) in bench.session.rows(query, roles, function.oid)) or "public"
