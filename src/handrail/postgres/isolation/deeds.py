"""What a caller can do to one row that is somebody's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from handrail.postgres.bench import Bench
from handrail.postgres.isolation.vocabulary import is_counter
from handrail.postgres.objects import Relation
from handrail.postgres.session import Actor, Row, literal
from handrail.postgres.situations import likeliest_row

_FOREIGN_KEY, _DUPLICATE = "23503", "23505"


@dataclass(frozen=True, eq=False)
class Target:
    """The owner's row, and another such as a client would send it."""

    table: Relation
    where: str
    row: Row
    new_row: Callable[[], Row]
    label: str = "rows"

    @classmethod
    def owners(cls, bench: Bench, table: Relation) -> "Target | None":
        def new_row() -> Row:
            rules = " ".join(each.condition for each in table.policies if each.command in ("insert", "all"))
            return bench.new_row(table) | likeliest_row(bench, table, rules)

        row = bench.population.row(table, bench.people.owner)
        return cls(table, bench.population.where(table, bench.people.owner), row, new_row) if row else None


@dataclass(frozen=True)
class Deed:
    """A statement that has had its effect."""

    command: str
    actor: Actor
    statement: str
    watched: str = ""  # a query whose answer it changes; without one, it returns a row
    first: str = ""  # what had to be done by force beforehand
    is_asleep: bool = False  # rows that refer to the target would stand in its way
    words: str = field(default="", compare=False)

    def works(self, bench: Bench) -> bool:
        session = bench.session
        if self.first:
            with session.undone():
                session.force(self.first)
                return session.changes(self.statement, self.actor, self.watched)[1]
        if self.watched:
            return session.changes(self.statement, self.actor, self.watched, asleep=self.is_asleep)[1]
        return bool(session.probe(self.statement, self.actor).rows)


def may_try(bench: Bench, table: Relation, actor: Actor, command: str) -> list[str]:
    """The columns that it has, if a policy could admit it at all."""
    is_covered = not table.secured or any(
        each.permissive and each.covers(actor.role, command) for each in table.policies
    )
    return bench.usable(actor.role, table, command) if is_covered else []


def attempt(bench: Bench, target: Target, actor: Actor, command: str) -> Deed | None:
    columns = may_try(bench, target.table, actor, command)
    return _ATTEMPTS[command](bench, target, actor, columns) if columns else None


def insertion(bench: Bench, target: Target, actor: Actor, row: Row, counted: str) -> Deed | None:
    """After which more rows meet the condition `counted`."""
    table, columns = target.table, may_try(bench, target.table, actor, "insert")
    statement = table.insert({name: value for name, value in row.items() if name in columns})
    deed = Deed("insert", actor, statement, f"select count(*) from {table.sql} where {counted}")
    outcome, has_changed = bench.session.changes(statement, actor, deed.watched)
    if outcome.code != _DUPLICATE:
        return deed if has_changed else None
    deed = Deed("insert", actor, statement, deed.watched, first=f"delete from {table.sql} where {target.where}")
    return deed if deed.works(bench) else None


def equals(table: Relation, name: str, value: str | None) -> str:
    return f"{table.columns[name].sql} = {literal(value)}"


def _read(bench: Bench, target: Target, actor: Actor, columns: list[str]) -> Deed | None:
    table, where = target.table, target.where
    listed = "*" if len(columns) == len(table.columns) else table.listed(columns)
    if not set(bench.population.identifiers(table)) <= set(columns):  # the row must be told by what can be read of it
        known = [name for name in columns if target.row.get(name) and table.columns[name].type.category in "SN"]
        where = " and ".join(equals(table, name, target.row[name]) for name in known) or "false"
    deed = Deed("select", actor, f"select {listed} from {table.sql} where {where}")
    return deed if deed.works(bench) else None


def _update(bench: Bench, target: Target, actor: Actor, columns: list[str]) -> Deed | None:
    """Without a WHERE, since with one the row would have to be readable too."""
    table = target.table
    watched = f"select ctid from {table.sql} where {target.where}"
    taken = {name: actor.user for name in bench.people.columns(table) if name in columns and actor.user}
    for change in islice(_changes(bench, target, columns), 2):
        for statement in dict.fromkeys((table.update(change), table.update(change | taken))):
            outcome, has_changed = bench.session.changes(statement, actor, watched)
            if has_changed:
                return Deed("update", actor, statement, watched)
            if outcome.ok:
                return None
    return None


def _changes(bench: Bench, target: Target, columns: list[str]) -> Iterator[Row]:
    """Anyone may be meant to count a view or a like."""
    table, users = target.table, bench.people.columns(target.table)
    bound, checked = table.columns_in("puf"), table.columns_in("c")
    free = [table.columns[name] for name in columns if name not in users and not is_counter(name)]
    for column in sorted(free, key=lambda each: (each.name in bound, each.name in checked, each.type.category != "S")):
        others = (each for each in bench.maker.options(table, column) if each != target.row.get(column.name))
        values = [target.row.get(column.name)] if column.name in bound else islice(others, 1)
        yield from ({column.name: value} for value in values if not column.generated)


def _delete(bench: Bench, target: Target, actor: Actor, columns: list[str]) -> Deed | None:
    deed = Deed(
        "delete", actor, f"delete from {target.table.sql}", f"select 1 from {target.table.sql} where {target.where}"
    )
    outcome, has_changed = bench.session.changes(deed.statement, actor, deed.watched)
    if outcome.code != _FOREIGN_KEY:
        return deed if has_changed else None
    deed = Deed("delete", actor, deed.statement, deed.watched, is_asleep=True)
    return deed if deed.works(bench) else None


def _insert(bench: Bench, target: Target, actor: Actor, columns: list[str]) -> Deed | None:
    """In the owner's name, where its rows bear one."""
    table, owner = target.table, bench.people.owner
    named = [equals(table, name, owner) for name in bench.people.columns(table) if not table.columns[name].type.element]
    return insertion(bench, target, actor, target.new_row(), " or ".join(named) or "true")


_ATTEMPTS = {"select": _read, "insert": _insert, "update": _update, "delete": _delete}
