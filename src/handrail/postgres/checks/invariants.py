"""invariants: no client can break a stated rule by writing to the table directly."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, product

from handrail.model.settings import Invariant
from handrail.model.verdicts import UserError
from handrail.postgres.bench import Bench
from handrail.postgres.flaws import Flaw, Undecided
from handrail.postgres.objects import Relation, words
from handrail.postgres.people import needs_claim
from handrail.postgres.session import Actor, Outcome, Row, literal
from handrail.postgres.situations import Keep, Setting, arrange, likeliest_row, situations
from handrail.postgres.values import candidates, combinations

_TRIES, _SITUATIONS, _REPAIRS, _REPEATS = 120, 8, 12, 25
_REFUSALS = ("23514", "23502", "23505", "23503", "23P01", "42501", "44000")


def examined(bench: Bench) -> list[Invariant]:
    return list(bench.settings.invariant)


def check(bench: Bench) -> Iterator[Flaw]:
    for entry in examined(bench):
        with bench.session.undone():
            flaw = _Attack(bench, _table(bench, entry), entry.holds).run()
        if flaw:
            yield flaw


def plant(bench: Bench) -> tuple[str, list[str]]:
    tables = {table.sql: table for table in (_table(bench, entry) for entry in examined(bench))}
    steps = []
    for name, table in tables.items():
        steps += [f"alter table {name} drop constraint {bench.quoted(each.name)}" for each in table.constraints_of("c")]
        steps += [f"alter table {name} disable trigger user", f"alter table {name} disable row level security"]
        for column in table.columns.values():
            if column.generated and column.default != "identity":
                steps.append(f"alter table {name} alter {column.sql} drop expression")
            if column.type.checks:
                steps.append(f"alter table {name} alter {column.sql} type {column.type.base}")
        steps += [f"grant usage on schema {table.schema_sql} to public", f"grant all on {name} to public"]
    return f"{', '.join(each.name for each in tables.values())} left open to writes", [";".join(steps)]


def _table(bench: Bench, entry: Invariant) -> Relation:
    table = bench.catalog.find(entry.table)
    if not (table and table.is_table):
        raise UserError(f"[[postgres.invariant]]: there is no table {entry.table}.")
    if error := bench.session.probe(f"select from {table.sql} where (\n{entry.holds}\n) is false limit 0").error:
        raise UserError(f"[[postgres.invariant]]: {entry.holds!r} is no condition on {table.name}: {error}.")
    return table


@dataclass
class _Attack:
    bench: Bench
    table: Relation
    holds: str
    was_tested: bool = False  # something that would break it was stopped or undone
    was_written: bool = False

    def run(self) -> Flaw | None:
        bench, table = self.bench, self.table
        options = {name: self._options(name) for name in self._columns()}
        changes = [_given(each) for each in combinations(options, _TRIES)]
        self._mend_rows(changes)
        writers = [
            role for role in bench.roles if any(bench.usable(role, table, each) for each in ("insert", "update"))
        ]
        for actor in (bench.actor(role, bench.people.owner) for role in writers):
            if statement := self._by_update(actor, changes) or self._by_insert(actor, changes):
                message = f"{actor.role} can break `{self.holds}` by a direct {statement.split()[0].upper()}"
                return Flaw("invariants", table.name, message, actor.role, actor.user, statement, self._fix(actor))
        for role, other in product(bench.roles, bench.catalog.relations.values()):
            if other is not table and (
                statement := self._by_way_of(bench.actor(role, bench.people.owner), other, changes)
            ):
                message = f"{role} can break `{self.holds}` by writing to {other.name}"
                fix = f"revoke insert, update on {other.sql} from {bench.holders(role, other)};"
                fix = fix if "select" in words(self.holds) else self._fix(Actor(role))
                return Flaw("invariants", table.name, message, role, bench.people.owner, statement, fix)
        if writers and table in bench.population.failures:
            return Undecided("invariants", table.name, bench.population.excuse(table))
        gated = (each for each in table.policies if each.command != "select" and needs_claim(each.condition))
        for policy in (each for each in gated if "service_role" not in each.condition) if writers else ():
            if not self.was_written:
                message = f"policy {policy.name} admits no write by the probes; add its claim to [postgres] identity"
                return Undecided("invariants", table.name, message)
        is_exhausted = bool(options) and all(table.columns[name].type.category in "EB" for name in options)
        if writers and not (self.was_tested or is_exhausted or any(map(self._would_break, filter(None, changes)))):
            return Undecided(
                "invariants",
                table.name,
                f"`{self.holds}` was never put to the test: no values were found that break it",
            )
        return None

    def _columns(self) -> list[str]:
        """Those that it depends on, through generated columns and functions too."""
        columns, text = self.table.columns, self.bench.catalog.reach(self.holds)[0]
        text += "".join(f" {each.default}" for name, each in columns.items() if each.generated and name in words(text))
        return [name for name, each in columns.items() if name in words(text) and not each.generated]

    def _options(self, name: str) -> list[Setting]:
        bench, column = self.bench, self.table.columns[name]
        hints = bench.catalog.reach(self.holds)[0]
        # Those that its own checks refuse come last: they cannot break it, but show that it was put to the test.
        found = (*islice(bench.maker.options(self.table, column, hints), 30), *candidates(column, hints, 7)[:30])
        values: list[str | None] = list(dict.fromkeys(found))
        if column.required:
            values.append(None)
        if name in bench.people.columns(self.table):
            values = [bench.people.owner, bench.people.other]
        elif name in self.table.columns_in("f"):
            values = [(bench.population.row(self.table, bench.people.other) or {}).get(name), *values]
        if column.required:
            return [Keep, *values]
        return [Keep, None, *values]

    def _violations(self) -> int:
        rows = self.bench.session.attempt(
            f"select count(*) from {self.table.sql} where (\n{self.holds}\n) is false"
        ).rows
        return int(rows[0][0]) if rows else 0

    def _mend_rows(self, changes: list[Row]) -> None:
        """The made-up rows know nothing of the rule, and one that breaks it already would hide a way to."""
        for user in (self.bench.people.owner, self.bench.people.other):
            where = self.bench.population.where(self.table, user)
            broken = f"select from {self.table.sql} where {where} and (\n{self.holds}\n) is false"
            for change in filter(None, changes):
                if not self.bench.session.attempt(broken).count:
                    break
                self.bench.session.force(self.table.update(change, where))

    def _would_break(self, change: Row) -> bool:
        """Were no constraint in the way: on the row itself, or on one of plain types that is only imagined."""
        session, table = self.bench.session, self.table
        where = self.bench.population.where(table, self.bench.people.owner)
        cells = (
            f"{literal(change[name])}::{'text' if column.type.category == 'S' else column.type.base} as {column.sql}"
            if name in change
            else column.sql
            for name, column in table.columns.items()
        )
        imagined = f"(select {', '.join(cells)} from {table.sql} where {where}) as {self.bench.quoted(table.bare)}"
        if session.attempt(f"select from {imagined} where (\n{self.holds}\n) is false").count:
            return True
        with session.undone():
            before = self._violations()
            for each in table.constraints_of("c"):
                session.attempt(f"alter table {table.sql} drop constraint {self.bench.quoted(each.name)}")
            return session.force(table.update(change, where)).ok and self._violations() > before

    def _by_update(self, actor: Actor, changes: list[Row]) -> str | None:
        bench, table = self.bench, self.table
        columns, readable = (bench.usable(actor.role, table, each) for each in ("update", "select"))
        free = [name for name in columns if not table.columns[name].generated]
        conditions = " ".join(each.condition for each in table.policies if each.covers(actor.role, "update"))
        changes = [each for each in changes if each and set(each) <= set(free)]
        for situation in situations(bench, f"{conditions} {table.sql} {self.holds}", _SITUATIONS) if changes else ():
            users = [bench.people.owner]
            if not situation:
                users += bench.population.guests
            for user in users:
                with bench.session.undone():
                    arrange(bench, situation)
                    may_name = set(bench.population.identifiers(table)) <= set(readable)
                    where = bench.population.where(table, user) if may_name else ""
                    write = partial(table.update, where=where)
                    if statement := self._first_to_break(bench.actor(actor.role, user), write, {}, changes, free):
                        return statement
        return None

    def _by_insert(self, actor: Actor, changes: list[Row]) -> str | None:
        bench, table = self.bench, self.table
        if not (
            free := [name for name in bench.usable(actor.role, table, "insert") if not table.columns[name].generated]
        ):
            return None
        conditions = " ".join(each.condition for each in table.policies if each.covers(actor.role, "insert"))
        changes = [each for each in changes if set(each) <= set(free)]
        fitting = likeliest_row(bench, table, conditions)
        for extra in ({}, fitting) if fitting else ({},):
            row = {name: value for name, value in (bench.new_row(table) | extra).items() if name in free}
            if statement := self._first_to_break(actor, table.insert, row, changes, free):
                return statement
            with bench.session.undone():  # a user may be allowed only one row
                bench.session.force(
                    f"delete from {table.sql} where {bench.population.where(table, bench.people.owner)}"
                )
                if statement := self._first_to_break(actor, table.insert, row, changes, free):
                    return statement
        return (
            self._by_many_rows(table, actor, fitting, free)
            if "select" in words(bench.catalog.reach(self.holds)[0])
            else None
        )

    def _by_way_of(self, actor: Actor, other: Relation, changes: list[Row]) -> str | None:
        """A table whose rows the rule counts, or a view of its own table."""
        bench = self.bench
        if other.is_table:
            free = other.bare in words(self.holds) and bench.usable(actor.role, other, "insert")
            return self._by_many_rows(other, actor, {}, free) if free else None
        free = self.table in bench.catalog.reach(other.source)[1] and bench.usable(actor.role, other, "update")
        fitting = [each for each in changes if free and each and set(each) <= set(free)]
        return self._first_to_break(actor, other.update, {}, fitting, []) if fitting else None

    def _by_many_rows(self, table: Relation, actor: Actor, fitting: Row, free: list[str]) -> str | None:
        """For a rule about several rows, such as a quota."""
        with self.bench.session.undone():
            before = self._violations()
            for variant in range(2, _REPEATS):
                row = self.bench.new_row(table, variant) | fitting
                statement = table.insert({name: value for name, value in row.items() if name in free})
                outcome = self.bench.session.attempt(statement, actor)
                self.was_tested |= outcome.raised or outcome.code in _REFUSALS
                if self._violations() > before:
                    if variant > 2:
                        statement += f" -- with {variant - 2} like it before"
                    return statement
        return None

    def _first_to_break(
        self, actor: Actor, write: Callable[[Row], str], base: Row, changes: list[Row], free: list[str]
    ) -> str | None:
        session, before, breaking = self.bench.session, self._violations(), []

        def attempt(row: Row) -> Outcome:
            with session.undone():
                outcome = session.attempt(write(row), actor)
                self.was_written |= outcome.count > 0
                if outcome.count > 0 and self._violations() > before:
                    breaking.append(write(row))
            return outcome

        spare = [name for name in free if name not in self._columns()]
        for change in changes:
            self.bench.maker.solve(self.table, base | change, attempt, spare, _REPAIRS)
            if breaking:
                return breaking[0]
        return None

    def _fix(self, actor: Actor) -> str:
        if "select" in words(self.holds):
            holders = self.bench.holders(actor.role, self.table)
            return f"revoke insert, update on {self.table.sql} from {holders}; -- with their policies; or add a trigger"
        return f"alter table {self.table.sql} add check ({self.holds});"


def _given(pick: dict[str, Setting]) -> Row:
    """Without the columns that are to stay as they are."""
    return {name: value for name, value in pick.items() if not isinstance(value, type)}
