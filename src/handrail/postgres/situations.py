"""Some code acts only on a row in a certain state. These put the users' rows into the states that its text suggests."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice

from handrail.postgres.bench import Bench
from handrail.postgres.objects import Column, Relation, words
from handrail.postgres.session import Outcome, Row
from handrail.postgres.values import beside, combinations, strings

_OPTIONS, _REPAIRS = 7, 8


@dataclass(frozen=True)
class Cell:
    table: Relation
    column: str


class Keep:
    """The option of leaving a cell as it is."""


Setting = str | None | type[Keep]
Situation = Mapping[Cell, Setting]


def choices(bench: Bench, source: str, user: str) -> dict[Cell, list[Setting]]:
    """For each column that the SQL text names, the values to try, the likeliest first."""
    text, relations = bench.catalog.reach(source)
    found: dict[Cell, list[Setting]] = {}
    for table in relations:
        row = bench.population.row(table, user) or {}
        fixed = {*bench.population.identifiers(table)} - {
            name for name in row if strings(beside(table.columns[name], text))
        }
        for name in [name for name in row if name in words(text) and name not in fixed]:
            if not table.columns[name].generated:
                values = [each for each in _values(bench, table, table.columns[name], text) if each != row[name]]
                found[Cell(table, name)] = [Keep, *values]
    return {cell: values for cell, values in found.items() if values[1:]}


def likeliest(options: Mapping[Cell, list[Setting]], text: str) -> Situation:
    """Each column holds the first string that it is compared with."""
    return {
        cell: wanted[0]
        for cell, values in options.items()
        if (wanted := strings(beside(cell.table.columns[cell.column], text))) and wanted[0] in values
    }


def likeliest_row(bench: Bench, table: Relation, conditions: str) -> Row:
    """The values that a table's policies seem to ask of a new row."""
    wanted: Row = {}
    for name, column in table.columns.items():
        hints = beside(column, conditions)
        if hints.startswith(("=", "IS NULL")) and not column.generated and name not in bench.people.columns(table):
            stated = re.match(r"= \(?(true|false|\d+)\b", hints)
            for value in [None] if hints.startswith("IS") else [stated[1]] if stated else strings(hints)[:1]:
                wanted[name] = value
    return wanted


def situations(bench: Bench, source: str, limit: int) -> Iterator[Situation]:
    options = choices(bench, source, bench.people.owner)
    yield {}
    if guess := likeliest(options, bench.catalog.reach(source)[0]):
        yield guess
    yield from islice(combinations(options, limit), 1, None)


def arrange(bench: Bench, situation: Situation, *users: str) -> None:
    """As far as the constraints allow."""
    for table in dict.fromkeys(cell.table for cell in situation):
        changes = {
            cell.column: value
            for cell, value in situation.items()
            if cell.table is table and (value is None or isinstance(value, str))
        }
        free = [name for name, column in table.columns.items() if name not in changes and not column.generated]
        free = [name for name in free if name not in bench.population.identifiers(table)]
        for user in (users or [bench.people.owner]) if changes else ():
            bench.maker.solve(table, changes, partial(_update, bench, table, user), free, _REPAIRS)


def _update(bench: Bench, table: Relation, user: str, changes: Row) -> Outcome:
    return bench.session.force(table.update(changes, bench.population.where(table, user)))


def _values(bench: Bench, table: Relation, column: Column, text: str) -> list[str | None]:
    hints = beside(column, text)
    empty: list[str | None] = [] if column.required else [None]
    if column.name in bench.people.columns(table):
        return empty
    if column.name in table.columns_in("f"):
        return [*strings(hints), *empty]
    if column.type.category == "S" and not hints and column.name not in table.columns_in("c"):
        return []
    options = list(bench.maker.options(table, column, hints))
    named = [each for each in strings(hints) if each in options]
    roomy = [each for each in ("30000",) if each in options]
    return list(dict.fromkeys((*named, *roomy, *empty, *options)))[:_OPTIONS]
