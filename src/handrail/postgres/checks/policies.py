"""policies: each role can reach and evaluate the policies that name it, and has no way round them."""

import re
from collections.abc import Iterator

from handrail.postgres import Flaw, Undecided
from handrail.postgres.bench import Bench
from handrail.postgres.checks.detours import detours
from handrail.postgres.checks.exercise import exercise, plain_statement
from handrail.postgres.objects import COMMANDS, Policy, Relation


def examined(bench: Bench) -> list[Policy | Relation]:
    policies = [policy for table in bench.catalog.tables for policy in table.policies if _clients(bench, policy)]
    return [*policies, *(each for each in bench.catalog.relations.values() if each.own)]


def check(bench: Bench) -> Iterator[Flaw]:
    for table in bench.catalog.tables:
        if table.secured and table.policies:
            unreached = [flaw for policy in table.policies for flaw in _unreached(bench, table, policy)]
            failing = [flaw for role in bench.roles for flaw in exercise(bench, table, role)]
            yield from (*unreached, *failing)
            if not (unreached or failing or table.parents) and table in bench.population.failures:
                yield Undecided("policies", table.name, bench.population.excuse(table))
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
    return bench.roles if policy.public else policy.named


def _unreached(bench: Bench, table: Relation, policy: Policy) -> Iterator[Flaw]:
    """A policy FOR ALL, or for everyone, is often written wider than the grants, which then narrow it on purpose."""
    commands = COMMANDS if policy.command == "all" or not policy.permissive else (policy.command,)
    roles = _clients(bench, policy)
    usable = {role: {each for each in commands if bench.usable(role, table, each)} for role in roles}
    is_blind = policy.command == "all" and policy.permissive  # it may change rows, and cannot say which
    failing = [
        role
        for role, found in usable.items()
        if not found or (is_blind and found - {"insert"} and "select" not in found)
    ]
    if not failing or (policy.public and failing != roles):
        return
    role = next((each for each in failing if each not in bench.settings["anonymous"]), failing[0])
    actor, grantees = bench.actor(role, bench.people.owner), [role] if policy.public else failing
    statement = plain_statement(bench, table, "select" if policy.command == "all" else policy.command)
    if (outcome := bench.session.probe(statement, actor)).ok:
        return
    privileges = ", ".join(COMMANDS if policy.command == "all" else [policy.command])
    names = ", ".join(map(bench.quoted, grantees))
    fixes = [f"grant usage on schema {table.schema_sql} to {names};"] * (not bench.enters(role, table))
    if not all(
        bench.granted(each, table, "select" if policy.command == "all" else policy.command) for each in grantees
    ):
        fixes.append(f"grant {'select' if usable[role] else privileges} on {table.sql} to {names};")
    message = f"policy {policy.name} is never reached by {' or '.join(failing)}: {outcome.error}"
    yield Flaw("policies", table.name, message, role, actor.user, statement, " ".join(fixes), policy.name)
