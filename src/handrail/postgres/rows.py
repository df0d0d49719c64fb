"""Make up a row that a table's types, keys and constraints accept."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache

from handrail.postgres.catalog import Catalog
from handrail.postgres.objects import Column, Relation, words
from handrail.postgres.people import PRIVILEGED, People, name_parts
from handrail.postgres.session import Outcome, Row, Session, literal
from handrail.postgres.values import candidates, combinations

_TRIES = 200
_FIRST_NUMBER = 1000  # clear of what sequences and hand-written rows use


class RowMaker:
    def __init__(self, session: Session, catalog: Catalog, people: People) -> None:
        self._session, self._catalog, self._people = session, catalog, people
        self.known: dict[tuple[Relation, str], Row] = {}  # each user's row in each table
        self._numbers: dict[object, int] = {}
        self._verdicts: dict[str, bool] = {}
        self.links, self.tables_called = cache(lambda table: list(self._links(table))), cache(self._tables_called)
        self._keyed: dict[str, list[Relation]] = {}
        self._referenced: dict[int, set[str]] = {}
        for table in catalog.tables:
            if len(table.key) == 1:
                self._keyed.setdefault("".join(filter(str.isalnum, table.bare.lower())), []).append(table)
            for key in table.constraints_of("f"):
                self._referenced.setdefault(key.target, set()).update(key.target_columns)

    def draft(self, table: Relation, user: str, variant: int = 0) -> Row:
        """A first try. It leaves out what has a default, except for the keys of the user's own row, variant 0."""
        row: Row = {}
        users, keys = self._people.columns(table), table.columns_in("p") | self._referenced.get(table.oid, set())
        for name, column in table.columns.items():
            is_key = name in keys and not variant and column.type.base in ("uuid", "int2", "int4", "int8")
            if column.generated and not (column.default == "identity" and (is_key or name in users) and not variant):
                continue
            if name in users:
                row[name] = user
            elif name == "email" and not variant and column.type.category == "S" and (column.length or 99) > 50:
                row[name] = f"{user}@example.com"  # as in their token
            elif is_key or column.default is None:
                row[name] = self._plain(table, column, user, variant)
        for columns, target, target_columns in self.links(table):
            for name, target_name in zip(columns, target_columns, strict=True):
                if name in users or table.columns[name].generated:
                    continue
                if target is table and not table.columns[name].required:
                    row[name] = None
                elif known := self.known.get((target, user)):
                    row[name] = known[target_name]
                else:  # keys go in a circle, and that row is still to come
                    row[name] = self._plain(target, target.columns[target_name], user, 0)
        return row

    def _links(self, table: Relation) -> Iterator[tuple[tuple[str, ...], Relation, tuple[str, ...]]]:
        """Foreign keys, and those that only a name such as `team_id` implies."""
        for key in table.constraints_of("f"):
            if target := self._catalog.relations.get(key.target):
                yield key.columns, target, key.target_columns
        for name in [name for name in table.columns if name.lower().endswith("id") and name_parts(name)]:
            for target in [] if name in table.columns_in("f") else self.tables_called(name):
                if target is not table and target.columns[target.key[0]].type == table.columns[name].type:
                    yield (name,), target, target.key

    def _tables_called(self, name: str) -> list[Relation]:
        stem = "".join(name_parts(name))
        spellings = (stem, f"{stem}s", f"{stem}es", f"{stem[:-1]}ies")
        return [each for spelling in spellings if stem for each in self._keyed.get(spelling, ())]

    def options(self, table: Relation | None, column: Column, hints: str = "", n: int = 7) -> Iterator[str]:
        """Values that the column's type and its own checks accept."""
        checks = (
            [each.condition for each in table.constraints_of("cb") if each.columns == (column.name,)] if table else []
        )
        accepts = " and ".join(f"({check}) is not false" for check in checks) or "true"
        for value in candidates(column, " ".join((hints, *checks)), n):
            query = f"select from (select {literal(value)}::{column.declared} as {column.sql if table else 'v'}) t"
            query += f" where {accepts} and t::text is not null"
            if query not in self._verdicts:
                self._verdicts[query] = self._session.attempt(query).count == 1
            if self._verdicts[query]:
                yield value

    def solve(
        self, table: Relation, row: Row, attempt: Callable[[Row], Outcome], free: Collection[str], tries: int = _TRIES
    ) -> tuple[Row, Outcome]:
        """Change the `free` columns that the server objects to, until it accepts the row or nothing is left to try."""
        searches: dict[tuple[str, ...], Iterator[Row]] = {}
        for _ in range(tries):
            outcome = attempt(row)
            blamed, hints = self._blame(table, outcome)
            if not (names := tuple(name for name in blamed if name in free)):
                break
            if names not in searches:
                options = {name: self._alternatives(table, name, row, hints) for name in names}
                guesses = (self._derived(table, row, hints, names), self._examples(table, names))
                searches[names] = itertools.chain(*guesses, combinations(options, tries))
            if (change := next(searches[names], None)) is None:
                break
            row = row | change
        return row, outcome

    def _blame(self, table: Relation, outcome: Outcome) -> tuple[Collection[str], str]:
        if not outcome.code.startswith(("23", "22")) or outcome.raised:
            return (), ""
        family = (table, *self._catalog.descendants(table))
        constraints = [each for member in family for each in member.constraints]
        if outcome.code == "23502":
            return [outcome.column or ""], ""
        if outcome.code.startswith("22"):  # a generated column or a check could not work with a value
            inputs = " ".join(each.default or "" for each in table.columns.values() if each.generated)
            return [name for name in table.columns if name in words(inputs) or name in table.columns_in("c")], inputs
        blamed = [each for each in constraints if each.name == (outcome.constraint or "") and each.kind != "f"]
        hints = " ".join(each.condition for each in blamed)
        return list(dict.fromkeys(name for each in blamed for name in each.columns)), hints

    def _alternatives(self, table: Relation, name: str, row: Row, hints: str) -> list[str | None]:
        column, people = table.columns[name], self._people
        found: list[str | None] = [row[name]] if name in row else []
        targets = [(target, to[names.index(name)]) for names, target, to in self.links(table) if name in names]
        if name in people.columns(table):
            if table not in people.profiles and table.key != (name,):
                found.append(people.newcomer)
        elif targets:
            target, target_name = targets[0]
            found += [each[target_name] for each in self._examples(target, (target_name,))]
        else:
            found += self.options(table, column, hints, self._number(len(self._numbers)))
        if not column.required:
            found.insert(1, None)
        return list(dict.fromkeys(found)) or [None]

    def _derived(self, table: Relation, row: Row, check: str, names: tuple[str, ...]) -> Iterator[Row]:
        """Where a check equates a column with an expression of the others, or matches it to one."""
        values = (
            f"{literal(row[name]) if name in row else (not each.generated and each.default) or 'null'}::{each.declared}"
            f" as {each.sql}"
            for name, each in table.columns.items()
        )
        source = f"(select {', '.join(values)}) as given"
        for name in names if names[1:] else ():
            column = re.escape(table.columns[name].sql)
            for found in re.finditer(rf"\(\(?{column}\)?(?:::text)?(?: (?:=|~~\*?)|,) ", check):
                expression = _up_to_closing(check[found.end() :])
                for (value,) in self._session.attempt(f"select ({expression})::text from {source}").rows:
                    yield {name: value and value.replace("%", f"x{self._number(len(self._numbers))}")}

    def _examples(self, table: Relation, names: tuple[str, ...]) -> Iterator[Row]:
        """From rows that are there, such as a seed file's."""
        if len(names) == 1 or not set(names) & {*self._people.columns(table), *table.columns_in("f")}:
            texts = ", ".join(f"{table.columns[name].sql}::text" for name in names)
            for values in self._session.attempt(f"select {texts} from {table.sql} limit 4").rows:
                if not set(values) & {self._people.owner, self._people.other, self._people.stranger}:
                    yield dict(zip(names, values, strict=True))

    def _plain(self, table: Relation, column: Column, user: str, variant: int) -> str | None:
        if not column.required and column.type.category not in "SNEB" and column.name not in table.columns_in("f"):
            return None  # a date such as `deleted_at` would take the row out of play
        # Columns that share a name such as `team_id` share a value, so that joins on them find rows.
        is_shared = column.name.lower().endswith("_id") and table.key != (column.name,)
        number = self._number((column.name, user) if is_shared else (table.oid, user, variant))
        is_amount = column.type.category == "N" and not is_shared and column.name not in table.columns_in("pu")
        options = self.options(table, column, n=10 if is_amount else number)
        first = next(options, None)
        humble = (each for each in itertools.chain([first], options) if each is None or not PRIVILEGED.search(each))
        return next(humble, first) if user in (self._people.stranger, self._people.newcomer) else first

    def _number(self, key: object) -> int:
        return self._numbers.setdefault(key, _FIRST_NUMBER + len(self._numbers))


def _up_to_closing(text: str) -> str:
    depth = 0
    for token in re.finditer(r"'(?:[^']|'')*'|[()]", text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth < 0:
            return text[: token.start()]
    return text
