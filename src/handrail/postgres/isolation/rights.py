"""Try to gain rights first: join a tenant, or set one's own role or plan."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from handrail.postgres.checks.calls import Calls
from handrail.postgres.flaws import Flaw
from handrail.postgres.isolation import fixes, vocabulary
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.deeds import Deed, Target, attempt, may_try
from handrail.postgres.isolation.metadata import by_claiming, by_signing_up
from handrail.postgres.isolation.stakes import MOST_VALUES, Move, Stakes, make, ranks_in
from handrail.postgres.objects import Relation, words
from handrail.postgres.people import PRIVILEGED
from handrail.postgres.session import Actor, Row, literal
from handrail.postgres.values import beside, strings


def ways_to_gain_rights(cast: Cast) -> Iterator[Flaw]:
    bench = cast.bench
    for table in (each for each in bench.catalog.tables if each.own and each.secured and bench.people.columns(each)):
        stakes = Stakes(cast, table)
        for actor in cast.strangers[:1] if stakes.matter else ():
            with bench.session.undone():
                stakes.give_rows(actor, but=table)
                flaws = [*_by_writing(cast, table, stakes, actor), *_by_calling(cast, table, stakes, actor)]
            yield from flaws
    for actor in cast.strangers[:1]:
        yield from by_claiming(cast, actor)
        yield from by_signing_up(cast, actor)


def _by_writing(cast: Cast, table: Relation, stakes: Stakes, actor: Actor) -> Iterator[Flaw]:
    bench, found = cast.bench, list[Flaw]()
    if table in bench.people.profiles:
        found += _by_updating(cast, table, stakes, actor, "any user")
    elif not cast.ownership.is_membership(table) and may_try(bench, table, actor, "update"):
        with bench.session.undone():
            bench.population.add(table, bench.people.stranger)
            found += _by_updating(cast, table, stakes, actor, "any user")
    if not found and cast.ownership.is_membership(table) and may_try(bench, table, actor, "update"):
        with cast.as_teammates():
            found += _by_updating(cast, table, stakes, actor, "any member")
        if not (found or table in bench.people.profiles or _is_open_by_design(cast, table, actor)):
            found += _by_moving(cast, table, stakes, actor)
    if may_try(bench, table, actor, "insert"):
        found += _by_inserting(cast, table, stakes, actor)
    return iter(found)


def _by_calling(cast: Cast, table: Relation, stakes: Stakes, actor: Actor) -> Iterator[Flaw]:
    """A definer function that writes the caller's row with a rank of their choosing."""
    bench = cast.bench
    writing = rf"(?i)\b(?:update|insert\s+into)\s+(?:\S+\.)?\"?{re.escape(table.bare)}\b"
    for function in (each for each in bench.definers_on([table]) if re.search(writing, each.source)):
        calls, ranks = (
            Calls(bench, function),
            [value for claim in _claims(cast, table, stakes) for value in claim.values()],
        )
        own = {each: calls.options(each, bench.people.stranger)[0] for each in calls.inputs}
        own |= {each: calls.naming(each, bench.people.stranger) for each in calls.inputs if calls.is_user(each)}
        chosen = [each for each in calls.inputs if each.type.category in "SEB" and actor.role in function.callers]
        if not (chosen and ranks):
            continue
        # What it grants without the rank, such as a new tenant of their own, is its purpose.
        humble = {each: _least(calls.options(each, bench.people.stranger), ranks) for each in chosen}
        before = stakes.within_reach(actor)
        before |= set(stakes.gains(Move("", calls.statement(own | humble), actor), before))
        moves = (
            Move(f"make themselves {rank}", calls.statement(own | {each: rank}), actor)
            for each in chosen
            for rank in ranks
        )
        flaws = (
            stakes.flaw(function.name, "any user", each, before, partial(iter, [bench.closing(function)]))
            for each in moves
        )
        yield from islice(filter(None, flaws), 1)


def _least(options: list[str | None], ranks: list[str | None]) -> str | None:
    return min(
        options, key=lambda each: (each is None, bool(PRIVILEGED.search(each or "")) or each == "true", each in ranks)
    )


def _claims(cast: Cast, table: Relation, stakes: Stakes) -> Iterator[Row]:
    """Values that the rules seem to reward, one column at a time."""
    named = words(stakes.text)
    for name, column in table.columns.items():
        is_free = not column.generated and name not in (*cast.bench.people.columns(table), *table.columns_in("f"))
        is_free |= name in table.columns_in("f") and "role" in name.lower()
        if is_free and name in named and (vocabulary.is_right(name) or column.type.labels):
            hints = beside(column, stakes.text)
            likely = ranks_in(stakes.text)
            options = list(cast.bench.maker.options(table, column, f"{hints} {' '.join(map(literal, likely))}"))
            wanted = (each for each in (*strings(hints), *likely, "true", "30000") if each in options)
            values = dict.fromkeys((*wanted, *(options if column.type.category != "S" else ())))
            yield from ({name: value} for value in islice(values, MOST_VALUES))


def _owners_tenants(cast: Cast, table: Relation) -> list[Row]:
    theirs = cast.bench.population.row(table, cast.bench.people.owner) or {}
    return [{link.column: theirs.get(link.column)} for link in cast.ownership.memberships if link.table is table]


def _by_updating(cast: Cast, table: Relation, stakes: Stakes, actor: Actor, who: str) -> Iterator[Flaw]:
    bench, columns = cast.bench, may_try(cast.bench, table, actor, "update")
    changes = [
        each for each in (*_claims(cast, table, stakes), *_owners_tenants(cast, table)) if set(each) <= set(columns)
    ]
    before = stakes.within_reach(actor) if changes else set()
    mine = f"{table.columns[cast.ownership.user_column(table) or ''].sql} = {literal(actor.user)}"
    mine = mine if may_try(bench, table, actor, "select") else ""
    moves = [Move(f"set their own {next(iter(each))}", table.update(each, mine), actor) for each in changes]
    gainful = {
        name: move for move, each in zip(moves, changes, strict=True) for name in each if stakes.gains(move, before)
    }
    for move in list(gainful.values())[:1]:
        remedy = fixes.without_columns(bench, table, actor.role, "update", gainful)
        yield from filter(None, [stakes.flaw(table.name, who, move, before, partial(iter, [remedy]))])


def _by_moving(cast: Cast, table: Relation, stakes: Stakes, actor: Actor) -> Iterator[Flaw]:
    """A seat in one's own tenant becomes one in another."""
    neighbour = replace(actor, user=cast.bench.people.other)
    for change in _owners_tenants(cast, table):
        move = Move(f"move their own {table.bare} row to another tenant", table.update(change), neighbour)
        remedy = fixes.without_columns(cast.bench, table, actor.role, "update", change)
        flaw = stakes.flaw(table.name, "any member", move, stakes.within_reach(neighbour), partial(iter, [remedy]))
        yield from filter(None, [flaw])


def _by_inserting(cast: Cast, table: Relation, stakes: Stakes, actor: Actor) -> Iterator[Flaw]:
    bench, users, columns = cast.bench, cast.bench.people.columns(table), may_try(cast.bench, table, actor, "insert")
    first = ""
    if table in bench.people.profiles:
        own = Target(table, bench.population.where(table, actor.user or ""), {}, dict)
        if bench.people.is_made_at_sign_up(table) and not attempt(bench, own, actor, "delete"):
            return
        first = f"delete from {table.sql} where {own.where}"
    plain = _humble_row(cast, table)
    for name in [None, *users[:2]] if users[1:] else [None]:  # the others then name the owner
        row = plain | dict.fromkeys([name] if name else users, actor.user)
        entry, *claims = (
            Move(
                " as ".join((f"add themselves to {table.name}", *map(str, claim.values()))),
                table.insert({key: value for key, value in (row | claim).items() if key in columns}),
                actor,
                first=first,
            )
            for claim in ({}, *_claims(cast, table, stakes))
        )
        possible = [each for each in (entry, *claims) if _is_possible(cast, each)]
        if not possible:
            continue
        before = stakes.within_reach(actor)
        if _is_open_by_design(cast, table, actor):
            before |= set(stakes.gains(entry, before))
        for each in possible:
            if flaw := stakes.flaw(table.name, "any user", each, before, partial(_insert_fixes, cast, table, each)):
                yield flaw
                return


def _humble_row(cast: Cast, table: Relation) -> Row:
    """In the owner's tenant, and with no rank but the default or the least."""
    bench = cast.bench
    rights = [name for name in table.columns if vocabulary.is_right(name) and name not in table.columns_in("f")]
    least = bench.maker.draft(table, bench.people.stranger, 1)
    row = {name: value for name, value in bench.new_row(table).items() if name not in rights}
    return row | {name: least[name] for name in rights if name in least}


def _is_possible(cast: Cast, move: Move) -> bool:
    with cast.bench.session.undone():
        return make(cast, move)


def _is_open_by_design(cast: Cast, table: Relation, actor: Actor) -> bool:
    """Anyone may join a group that they can see, or follow a person. They may not choose a rank in it."""
    bench = cast.bench
    if vocabulary.entitles(table.bare):
        return False
    asked = bench.catalog.reach(
        " ".join(each.condition for each in table.policies if each.command in ("insert", "all"))
    )[1]
    for link in (each for each in cast.ownership.memberships if each.table is table):
        parent = Target.owners(bench, link.parent)
        is_seen = parent and attempt(bench, parent, actor, "select")
        if not is_seen or (vocabulary.is_tenant(link.parent.bare) and link.parent not in asked):
            return False
    return True


def _insert_fixes(cast: Cast, table: Relation, move: Move) -> Iterator[str]:
    bench, role = cast.bench, move.actor.role
    tenants = [link for link in cast.ownership.memberships if link.table is table]
    rights = [name for name, column in table.columns.items() if vocabulary.is_right(name) and column.default]
    if table in bench.people.profiles:
        rights += (link.column for link in tenants)
    if rights:
        yield fixes.without_columns(bench, table, role, "insert", rights)
    deed = Deed("insert", move.actor, move.statement, f"select count(*) from {table.sql}", move.first)
    # The shortest lets a tenant's founder take the first seat.
    conditions = sorted((each for link in tenants for each in cast.ownership.conditions_on(link, table.sql)), key=len)
    yield from filter(None, [fixes.policy_fix(cast, table, deed, conditions, None)])
