"""Run each command that a role holds on a table, and see whether its policies can be evaluated."""

import re
from collections.abc import Iterator

from handrail.postgres.bench import Bench
from handrail.postgres.flaws import Flaw, Undecided
from handrail.postgres.objects import COMMANDS, Policy, Relation, words
from handrail.postgres.session import Actor, Outcome, Row
from handrail.postgres.situations import arrange, likeliest_row, situations

_RECURSION = ("42P17", "54001")
_SITUATIONS = 6


def exercise(bench: Bench, table: Relation, role: str) -> Iterator[Flaw]:
    actor, reported = bench.actor(role, bench.people.owner), set()
    for command in COMMANDS:
        policies = [each for each in table.policies if each.covers(role, command)]
        if any(each.permissive for each in policies) and (columns := bench.usable(role, table, command)):
            flaw = _evaluate(bench, table, policies, actor, plain_statement(bench, table, command, columns))
            if not flaw and command == "insert":
                flaw = _narrow_insert(bench, table, policies, actor, columns)
            if flaw and flaw.message not in reported:
                reported.add(flaw.message)
                yield flaw


def plain_statement(bench: Bench, table: Relation, command: str, columns: list[str] | None = None) -> str:
    """What a client with these columns would send. It has no WHERE, which needs a grant of its own."""
    names = list(table.columns) if columns is None else columns
    if command == "insert":
        return table.insert({name: value for name, value in bench.new_row(table).items() if name in names})
    if command == "update" and (writable := [name for name in names if not table.columns[name].generated]):
        name = min(writable, key=lambda each: each in table.columns_in("puf"))
        return table.update({name: (bench.population.row(table, bench.people.owner) or {}).get(name)})
    if command == "delete":
        return f"delete from {table.sql}"
    return f"select {'*' if len(names) == len(table.columns) else table.listed(names)} from {table.sql}"


def _evaluate(bench: Bench, table: Relation, policies: list[Policy], actor: Actor, statement: str) -> Flaw | None:
    source = " ".join(policy.condition for policy in policies)
    # The server checks all else when it plans the statement. Only a function's body waits for the right row.
    has_calls = any(each.own and each.bare in words(source) for each in bench.catalog.functions)
    for situation in situations(bench, source, _SITUATIONS) if has_calls else [{}]:
        with bench.session.undone():
            arrange(bench, situation, bench.people.owner, bench.people.other)
            outcome = bench.session.probe(statement, actor)
            if kind := _kind(outcome, actor):
                blamed = _culprits(bench, table, policies, statement, actor, outcome) or policies
                message = f"policy {', '.join(each.name for each in blamed)} fails for {actor.role}: {outcome.error}"
                if outcome.code == "42704":
                    message += ". If that setting names the user, set [postgres] identity"
                fix = _mend(bench, table, blamed[0], actor.role, outcome) if kind is Flaw else None
                return kind("policies", table.name, message, actor.role, actor.user, statement, fix, blamed[0].name)
    return None


def _kind(outcome: Outcome, actor: Actor) -> type[Flaw] | None:
    """A refusal by a policy, a constraint or a trigger is the schema at work."""
    if outcome.lacks_privilege or outcome.code in _RECURSION:
        return Flaw
    if outcome.ok or outcome.raised or outcome.code.startswith(("23", "42501", "P0")):
        return None
    if outcome.code == "42704" or outcome.code.startswith("22"):  # a setting that is missing or empty
        return Undecided if actor.user else None
    return Flaw if outcome.code.startswith("42") else Undecided


def _culprits(
    bench: Bench, table: Relation, policies: list[Policy], statement: str, actor: Actor, failure: Outcome
) -> list[Policy]:
    found = []
    for policy in policies if policies[1:] else ():
        with bench.session.undone():
            for clause in ("using", "with check"):  # each kind of policy takes one or both
                bench.session.attempt(f"alter policy {policy.sql} on {table.sql} {clause} (true)")
            if bench.session.attempt(statement, actor).error != failure.error:
                found.append(policy)
    return found


def _mend(bench: Bench, table: Relation, policy: Policy, role: str, outcome: Outcome) -> str:
    # No statement can be made up for these, so they come as a comment.
    by_helper = f"-- alter policy {policy.sql} on {table.sql} using (helper(...)), with a definer function as helper"
    if not (denied := re.fullmatch(r"permission denied for (materialized view|\w+) (.+)", outcome.error)):
        return by_helper if outcome.code in _RECURSION else f"-- alter policy {policy.sql} ..., or mend what it calls"
    kind, name, grantee = denied[1], denied[2], bench.quoted(role)
    if kind == "schema":
        return f"grant usage on schema {bench.quoted(name)} to {grantee};"
    if kind == "function":
        signatures = [each.signature for each in bench.catalog.functions if each.bare == name]
        return f"grant execute on function {', '.join(signatures) or bench.quoted(name)} to {grantee};"
    query = "select format('%%I.%%I', nspname, relname) from pg_class join pg_namespace n on n.oid = relnamespace"
    query += " where relname = %s order by quote_ident(nspname) <> %s"
    target = next((each for (each,) in bench.session.rows(query, name, table.schema_sql)), name)
    if kind == "sequence":
        return f"grant usage on sequence {target} to {grantee};"
    read = [each for each in bench.catalog.reach(policy.condition)[1] if each.bare == name]
    if read:
        is_safe = read[0].own and (read[0].secured or not bench.people.columns(read[0]))
        return f"grant select on {read[0].sql} to {grantee}; -- under a policy of its own" if is_safe else by_helper
    triggers = [each for each in bench.catalog.functions if each.oid in table.triggers and name in words(each.source)]
    fixes = (
        f"alter function {each.signature} security definer set search_path = public, pg_temp;" for each in triggers
    )
    return " ".join(fixes) or f"grant select on {target} to {grantee};"


def _narrow_insert(
    bench: Bench, table: Relation, policies: list[Policy], actor: Actor, columns: list[str]
) -> Flaw | None:
    """The column grants may leave out one that no row can do without."""
    row: Row = bench.new_row(table) | likeliest_row(bench, table, " ".join(each.condition for each in policies))
    if not (left_out := [name for name in row if name not in columns]):
        return None
    statement = table.insert({name: value for name, value in row.items() if name in columns})
    narrow = bench.session.probe(statement, actor)
    if narrow.code == "23502" and narrow.column and narrow.column not in columns:
        needed = [narrow.column]
    elif narrow.code == "42501" and (needed := [name for name in left_out if name in bench.people.columns(table)]):
        with bench.session.undone():
            bench.open_up(actor.role, table)
            wider = table.insert({name: value for name, value in row.items() if name in (*columns, *needed)})
            if bench.session.attempt(wider, actor).code == "42501":
                return None
    else:
        return None
    message = (
        f"policy {policies[0].name} admits no row from {actor.role}, who may not insert {needed[0]}: {narrow.error}"
    )
    fix = f"grant insert ({table.listed(needed)}) on {table.sql} to {bench.quoted(actor.role)};"
    return Flaw("policies", table.name, message, actor.role, actor.user, statement, fix, policies[0].name)
