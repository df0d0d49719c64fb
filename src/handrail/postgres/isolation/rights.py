"""Try to gain rights first: join a tenant, set one's own role or plan, or claim one in metadata."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from handrail.postgres.checks.calls import Calls
from handrail.postgres.flaws import Flaw
from handrail.postgres.isolation import fixes, vocabulary
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.deeds import Deed, Target, attempt, may_try
from handrail.postgres.isolation.rows import VERBS
from handrail.postgres.objects import Function, Relation, words
from handrail.postgres.people import PRIVILEGED
from handrail.postgres.session import Actor, Row, literal
from handrail.postgres.values import beside, strings

_MOST_TABLES, _MOST_FUNCTIONS, _MOST_VALUES = 8, 4, 5
_METADATA = r"(?i)(?:raw_user_meta_data|user_metadata)(?:'(?:::text)?)?\)*(?:::jsonb?)?\s*(?:->>?\s*'|,)(\w+)"


@dataclass(frozen=True)
class Gain:
    subject: Relation | Function
    words: str
    statement: str


@dataclass(frozen=True)
class Move:
    words: str
    statement: str
    actor: Actor  # who tries their luck afterwards
    is_platforms: bool = False  # Supabase runs it, at the user's wish
    first: str = ""  # by force


def ways_to_gain_rights(cast: Cast) -> Iterator[Flaw]:
    bench = cast.bench
    for table in (each for each in bench.catalog.tables if each.own and each.secured and bench.people.columns(each)):
        stakes = _Stakes(cast, table)
        for actor in cast.strangers[:1] if stakes.matter else ():
            yield from _by_writing(cast, table, stakes, actor)
    for actor in cast.strangers[:1]:
        yield from _by_claiming(cast, actor)
        yield from _by_signing_up(cast, actor)


class _Stakes:
    """The tables and functions whose rules rest on some others, and what a caller can do to them."""

    def __init__(self, cast: Cast, *trusted: Relation, tables: Iterable[Relation] = ()) -> None:
        self._cast, readers = cast, cast.ownership.readers
        direct = [*tables, *(each for table in trusted for each in readers.get(table, ()))]
        every = dict.fromkeys((*direct, *(each for table in direct for each in readers.get(table, ()))))
        # Those with other rules come first, since they may ask for another right.
        unlike = {re.sub(rf"\b{re.escape(each.bare)}\b", "", cast.ownership.rules(each)[0]): each for each in every}
        self.tables = list(dict.fromkeys((*unlike.values(), *every)))[:_MOST_TABLES]
        guarded = (each for each in cast.bench.definers_on(trusted) if PRIVILEGED.search(each.source))
        self._functions = [each for each in guarded if re.search(r"(?i)\braise\b", each.source)][:_MOST_FUNCTIONS]
        self.matter = bool(self.tables or self._functions)
        texts = (cast.bench.catalog.reach(each.source)[0] for each in self._functions)
        self.text = " ".join((*(cast.ownership.rules(each)[0] for each in every), *texts))

    def within_reach(self, actor: Actor) -> set[Gain]:
        bench, found = self._cast.bench, set()
        for target in filter(None, (Target.owners(bench, each) for each in self.tables)):
            deeds = (attempt(bench, target, actor, command) for command in ("select", "update", "delete"))
            name = target.table.name
            found |= {Gain(target.table, f"{VERBS[each.command]} {name}", each.statement) for each in deeds if each}
            columns, users = may_try(bench, target.table, actor, "insert"), bench.people.columns(target.table)
            row = target.new_row() | dict.fromkeys(users, actor.user) if columns else {}
            statement = target.table.insert({key: value for key, value in row.items() if key in columns})
            if (
                columns
                and not self._cast.ownership.is_membership(target.table)
                and bench.session.probe(statement, actor).ok
            ):
                found.add(Gain(target.table, f"add to {name}", statement))
        for function in (each for each in self._functions if actor.role in each.callers):
            statement = Calls(bench, function).likeliest(bench.people.owner)
            if bench.session.probe(statement, actor).ok:
                found.add(Gain(function, f"call {function.name}", statement))
        return found

    def gains(self, move: Move, before: set[Gain]) -> list[Gain]:
        with self._cast.bench.session.undone():
            after = self.within_reach(move.actor) if _make(self._cast, move) else set()
        had = {each.words for each in before}
        return sorted(
            (each for each in after if each.words not in had), key=lambda each: (each.words[0] != "r", each.words)
        )

    def flaw(
        self, name: str, who: str, move: Move, before: set[Gain], remedies: Callable[[], Iterable[str]]
    ) -> Flaw | None:
        bench, actor = self._cast.bench, move.actor
        if not (gains := self.gains(move, before)):
            return None
        with bench.session.undone():
            _make(self._cast, move)
            script = bench.script(gains[0].statement, actor, *self.tables)
        fix = fixes.first_that_closes(bench, remedies(), lambda: bool(self.gains(move, before)))
        message = f"{who} can {move.words}, and then {', '.join(each.words for each in gains[:3])}"
        statement = gains[0].statement if move.is_platforms else f"{move.statement}; {gains[0].statement}"
        deeds = (f"{who} can {move.words}",)
        return Flaw("isolation", name, message, actor.role, actor.user, statement, fix, None, script, deeds)


def _make(cast: Cast, move: Move) -> bool:
    session = cast.bench.session
    if move.first:
        session.force(move.first)
    return session.attempt(move.statement, None if move.is_platforms else move.actor).count > 0


def _by_writing(cast: Cast, table: Relation, stakes: _Stakes, actor: Actor) -> Iterator[Flaw]:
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
        found += () if found or table in bench.people.profiles else _by_moving(cast, table, stakes, actor)
    if may_try(bench, table, actor, "insert"):
        found += _by_inserting(cast, table, stakes, actor)
    return iter(found)


def _claims(cast: Cast, table: Relation, stakes: _Stakes) -> Iterator[Row]:
    """Values that the rules seem to reward, one column at a time."""
    named = words(stakes.text)
    for name, column in table.columns.items():
        is_free = not column.generated and name not in cast.bench.people.columns(table)
        if is_free and name in named and (vocabulary.is_right(name) or column.type.labels):
            hints = beside(column, stakes.text)
            likely = _ranks(stakes.text)
            options = list(cast.bench.maker.options(table, column, f"{hints} {' '.join(map(literal, likely))}"))
            wanted = (each for each in (*strings(hints), *likely, "true", "30000") if each in options)
            values = dict.fromkeys((*wanted, *(options if column.type.category != "S" else ())))
            yield from ({name: value} for value in islice(values, _MOST_VALUES))


def _ranks(rules: str) -> list[str]:
    """The words that they compare something with, the grandest first."""
    found = (each for each in strings(rules) if re.fullmatch(r"[\w-]+", each) and each not in ("sub", "user_metadata"))
    return sorted(found, key=lambda each: not (PRIVILEGED.search(each) or vocabulary.is_right(each)))


def _owners_tenants(cast: Cast, table: Relation) -> list[Row]:
    theirs = cast.bench.population.row(table, cast.bench.people.owner) or {}
    return [{link.column: theirs.get(link.column)} for link in cast.ownership.memberships if link.table is table]


def _by_updating(cast: Cast, table: Relation, stakes: _Stakes, actor: Actor, who: str) -> Iterator[Flaw]:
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


def _by_moving(cast: Cast, table: Relation, stakes: _Stakes, actor: Actor) -> Iterator[Flaw]:
    """A seat in one's own tenant becomes one in another."""
    neighbour = replace(actor, user=cast.bench.people.other)
    for change in _owners_tenants(cast, table):
        move = Move(f"move their own {table.bare} row to another tenant", table.update(change), neighbour)
        remedy = fixes.without_columns(cast.bench, table, actor.role, "update", change)
        flaw = stakes.flaw(table.name, "any member", move, stakes.within_reach(neighbour), partial(iter, [remedy]))
        yield from filter(None, [flaw])


def _by_inserting(cast: Cast, table: Relation, stakes: _Stakes, actor: Actor) -> Iterator[Flaw]:
    bench, users, columns = cast.bench, cast.bench.people.columns(table), may_try(cast.bench, table, actor, "insert")
    first = ""
    if table in bench.people.profiles:
        own = Target(table, bench.population.where(table, actor.user or ""), {}, dict)
        if bench.people.is_made_at_sign_up(table) and not attempt(bench, own, actor, "delete"):
            return
        first = f"delete from {table.sql} where {own.where}"
    plain = bench.new_row(table) | {
        name: value
        for name, value in bench.maker.draft(table, bench.people.stranger, 1).items()
        if vocabulary.is_right(name)
    }
    plain = {
        name: value for name, value in plain.items() if not (vocabulary.is_right(name) and table.columns[name].default)
    }
    for name in [None, *users[:2]] if users[1:] else [None]:  # the others then name the owner
        row = plain | dict.fromkeys([name] if name else users, actor.user)

        def move(words: str, more: Row, row: Row = row) -> Move:
            return Move(
                words,
                table.insert({key: each for key, each in (row | more).items() if key in columns}),
                actor,
                first=first,
            )

        entry = move(f"add themselves to {table.name}", {})
        claims = [
            move(f"add themselves to {table.name} as {next(iter(each.values()))}", each)
            for each in _claims(cast, table, stakes)
        ]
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


def _is_possible(cast: Cast, move: Move) -> bool:
    with cast.bench.session.undone():
        return _make(cast, move)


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


def _metadata(cast: Cast, source: str, rules: str) -> Iterator[tuple[str, str]]:
    """Each key that the source reads, with JSON that claims something under it."""
    bench, keys = cast.bench, list(dict.fromkeys(re.findall(_METADATA, source)))
    tenants = [each for each in bench.catalog.tables if cast.ownership.is_tenant(each) and each.key]
    ids = [(bench.population.row(each, bench.people.owner) or {}).get(each.key[0]) for each in tenants]
    ranks = [each for each in _ranks(rules) if each not in keys]
    for key in keys:
        is_id = key.lower().endswith("id") or vocabulary.is_tenant(key)
        values: list[object] = [*filter(None, ids), bench.people.owner] if is_id else []
        values += [True, *ranks[: _MOST_VALUES * 2], 30_000, ranks[:_MOST_VALUES]] if not is_id else []
        yield from ((key, json.dumps({key: value})) for value in values)


def _by_claiming(cast: Cast, actor: Actor) -> Iterator[Flaw]:
    """Supabase lets a user write their own `user_metadata`, and copies it into their token."""
    bench, users = cast.bench, cast.bench.people.table
    if not (users and "raw_user_meta_data" in users.columns):
        return
    for table in (each for each in bench.catalog.tables if each.secured and each.policies):
        text = cast.ownership.rules(table)[0]
        if not re.search(_METADATA, text):
            continue
        stakes = _Stakes(cast, tables=[table])
        before = stakes.within_reach(actor)
        moves = (
            Move(f"claim {claim} in their user_metadata", statement, replace(actor, metadata=claim), is_platforms=True)
            for _, claim in _metadata(cast, text, text)
            for statement in [
                users.update({"raw_user_meta_data": claim}, bench.population.where(users, bench.people.stranger))
            ]
        )
        flaws = (
            stakes.flaw(table.name, "any user", each, before, partial(_trusting_the_app, cast, table)) for each in moves
        )
        yield from islice(filter(None, flaws), 1)


def _trusting_the_app(cast: Cast, table: Relation) -> Iterator[str]:
    """Only the server can write `app_metadata`."""
    bench, named = cast.bench, words(cast.ownership.rules(table)[0])
    policies = (each for each in table.policies if re.search(_METADATA, each.condition))
    steps = [fixes.altered(table, each, *fixes.clauses(bench, table, each)) for each in policies]
    steps += (
        _definition(cast, each)
        for each in bench.catalog.functions
        if each.bare in named and re.search(_METADATA, each.source)
    )
    yield " ".join(steps).replace("user_metadata", "app_metadata").replace("raw_user_meta", "raw_app_meta")


def _by_signing_up(cast: Cast, actor: Actor) -> Iterator[Flaw]:
    bench, users = cast.bench, cast.bench.people.table
    if not (users and "raw_user_meta_data" in users.columns):
        return
    newcomer = replace(actor, user=bench.people.nobody)

    def signing_up(claim: str) -> Move:
        row: Row = {"id": newcomer.user, "email": f"{newcomer.user}@example.com", "raw_user_meta_data": claim}
        statement = users.insert({name: value for name, value in row.items() if name in users.columns})
        return Move(f"sign up with the metadata {claim}", statement, newcomer, is_platforms=True)

    for function in (each for each in bench.catalog.functions if each.oid in users.triggers):
        source, written = bench.catalog.reach(function.source)
        stakes = _Stakes(cast, *(each for each in written if each is not users))
        claims = list(_metadata(cast, source, stakes.text)) if stakes.matter else []
        before = set(stakes.gains(signing_up("{}"), set())) | stakes.within_reach(actor) if claims else set()
        for key, claim in (each for each in claims if not vocabulary.is_for_display(each[0])):
            pattern = rf"raw_user_meta_data(?=\s*->>?\s*'{key}')"
            remedy = re.sub(pattern, "raw_app_meta_data", _definition(cast, function))
            if flaw := stakes.flaw(function.name, "anyone", signing_up(claim), before, partial(iter, [remedy])):
                yield flaw
                break


def _definition(cast: Cast, function: Function) -> str:
    return f"{str(cast.bench.session.value('select pg_get_functiondef(%s)', function.oid)).strip()};"
