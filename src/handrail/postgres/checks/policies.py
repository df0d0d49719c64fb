"""policies: each role can reach and evaluate the policies that name it, and has no way round them."""

import re
from collections.abc import Iterator

from handrail.postgres.bench import Bench
from handrail.postgres.checks.detours import detours
from handrail.postgres.checks.exercise import exercise, plain_statement
from handrail.postgres.flaws import Flaw, Undecided, Ungranted
from handrail.postgres.objects import COMMANDS, Policy, Relation


def examined(bench: Bench) -> list[Policy | Relation]:
    policies = [policy for table in bench.catalog.tables for policy in table.policies if _clients(bench, policy)]
    return [*policies, *(each for each in bench.catalog.relations.values() if each.own)]


def check(bench: Bench) -> Iterator[Flaw]:
    for table in bench.catalog.tables:
        if table.secured and table.policies:
            unreached = [flaw for policy in table.policies for flaw in _unreached(bench, table, policy)]
            failing = [flaw for role in bench.roles for flaw in exercise(bench, table, role)]
            yield from (*(unreached or _idle(bench, table)), *failing)
            if not (unreached or failing or table.parents) and table in bench.population.failures:
                yield Undecided("policies", table.name, bench.population.excuse(table))
    with bench.as_if_granted():
        for table in (each for each in bench.assumed if each.secured):
            yield from (flaw for role in bench.roles for flaw in exercise(bench, table, role))
        yield from detours(bench)


def plant(bench: Bench) -> tuple[str, list[str]]:
    for table in bench.catalog.tables:
        if table.own and any(policy.permissive and _clients(bench, policy) for policy in table.policies):
            holders = ", ".join(bench.holders(role, table) for role in bench.roles)
            return f"the grants on {table.name} revoked", [f"revoke all on {table.sql} from {holders}"]
    return "a policy without a grant", [
        "create table public.handrail_planted (id int); alter table public.handrail_planted enable row level security;"
        f"revoke all on public.handrail_planted from public, {', '.join(map(bench.quoted, bench.roles))};"
        "create policy planted on public.handrail_planted using (true)"
    ]


def _clients(bench: Bench, policy: Policy) -> list[str]:
    """Those whom it is meant to let in."""
    if policy.only_denies or (
        policy.public and re.fullmatch(r"(?s)(?:(?! OR ).)*= 'service_role'.*", policy.condition)
    ):
        return []
    if not policy.public:
        return policy.named
    needs_user = "auth.uid()" in policy.condition and not re.search(r"\b(?:OR|IS NULL|COALESCE)\b", policy.condition)
    return [role for role in bench.roles if not (needs_user and role in bench.settings.anonymous)]


def _idle(bench: Bench, table: Relation) -> Iterator[Flaw]:
    """A restrictive policy only narrows what a permissive one admits."""
    for policy in () if any(each.permissive for each in table.policies) else table.policies:
        for role in _clients(bench, policy)[-1:]:
            message = f"policy {policy.name} is restrictive, and with no permissive one beside it no row is admitted"
            fix = f"create policy admit on {table.sql} for {policy.command} to {bench.quoted(role)} "
            fix += "with check (true);" if policy.command == "insert" else "using (true);"
            yield Flaw("policies", table.name, message, role, None, f"select * from {table.sql}", fix, policy.name)


def _unreached(bench: Bench, table: Relation, policy: Policy) -> Iterator[Flaw]:
    """A policy FOR ALL, or for everyone, is often written wider than the grants, which then narrow it on purpose."""
    commands = COMMANDS if policy.command == "all" or not policy.permissive else (policy.command,)
    roles = _clients(bench, policy)
    usable = {role: {each for each in commands if bench.usable(role, table, each)} for role in roles}
    # Without SELECT it may change rows, and cannot say which.
    blind = [role for role in roles if usable[role] & {"update", "delete"} and not bench.usable(role, table, "select")]
    failing = [role for role in roles if not usable[role] or (role in blind and policy.permissive)]
    if not failing or (policy.public and failing != roles):
        return
    role = next((each for each in failing if each not in bench.settings.anonymous), failing[0])
    actor, grantees = bench.actor(role, bench.people.owner), [role] if policy.public else failing
    command = "select" if policy.command == "all" else policy.command
    statement = plain_statement(bench, table, command)
    if role in blind and command != "select":
        statement += f" where {table.listed(list(table.columns)[:1])} is not null"
    if (outcome := bench.session.probe(statement, actor)).ok:
        return
    privileges = "select" if role in blind else ", ".join(COMMANDS if policy.command == "all" else [command])
    names = ", ".join(map(bench.quoted, grantees))
    fixes = []
    if not bench.enters(role, table):
        fixes.append(f"grant usage on schema {table.schema_sql} to {names};")
    if role in blind or not all(bench.granted(each, table, command) for each in grantees):
        fixes.append(f"grant {privileges} on {table.sql} to {names};")
    message = f"policy {policy.name} is never reached by {' or '.join(failing)}: {outcome.error}"
    may_have_them = bench.are_grants_unknown and table.schema_sql == "public" and not bench.history.revokes_defaults
    kind = Ungranted if may_have_them and bench.history.revoked.isdisjoint((table.bare, "tables")) else Flaw
    yield kind("policies", table.name, message, role, actor.user, statement, " ".join(fixes), policy.name)
