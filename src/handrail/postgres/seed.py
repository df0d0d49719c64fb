"""Give the users their rows. Triggers and foreign keys sleep meanwhile, so keys that go in a circle are no obstacle."""

from functools import partial

from handrail.postgres.catalog import Catalog
from handrail.postgres.objects import Relation
from handrail.postgres.people import People
from handrail.postgres.rows import RowMaker
from handrail.postgres.session import Outcome, Row, Session, literal

_GUESTS = 3


class Population:
    def __init__(self, session: Session, catalog: Catalog, people: People) -> None:
        self._session, self._catalog, self._people = session, catalog, people
        self.maker = RowMaker(session, catalog, people)
        self.shared: set[Relation] = set()  # tables such as `countries`, which came with rows and belong to no user
        self.failures: dict[Relation, str] = {}
        self.guests: list[str] = []  # the users that came with the migrations or the seed file
        if people.table:
            self.guests = [row[people.table.key[0]] or "" for row in self._read(people.table, "true", _GUESTS)]
        seen: set[Relation] = set()
        for table in catalog.tables:
            self._fill(table, seen)
        session.seeding = ""

    def row(self, table: Relation, user: str) -> Row | None:
        return self.maker.known.get((table, user))

    def where(self, table: Relation, user: str) -> str:
        """A condition for the user's row."""
        row = self.row(table, user)
        return self._identifying(table, row) if row else "false"

    def aliases(self, user: str) -> set[str]:
        """The user's id, and the keys of their profiles."""
        keys = ((self.row(table, user) or {}).get(table.key[0]) for table in self._people.profiles if table.key)
        return {user, *filter(None, keys)}

    def join(self, table: Relation, user: str, beside: str) -> None:
        """Give the user a row like another's: in the same team, and with the humblest role."""
        theirs, users = self.row(table, beside) or {}, self._people.columns(table)
        links = {name: theirs[name] for names, _, _ in self.maker.links(table) for name in names if name in theirs}
        self._session.force(table.insert(self.maker.draft(table, user, 1) | links | dict.fromkeys(users[:1], user)))

    def add(self, table: Relation, user: str) -> None:
        """A humble row, which is not remembered."""

        def insert(row: Row) -> Outcome:
            return self._session.force(table.insert(row, overriding=True))

        self.maker.solve(table, self.maker.draft(table, user), insert, self._writable(table))

    def excuse(self, table: Relation) -> str:
        return f"no row could be made for it ({self.failures[table]}); add one to the seed file"

    def identifiers(self, table: Relation) -> list[str]:
        return list(table.key or sorted({*self._people.columns(table), *table.columns_in("f")}))

    def _identifying(self, table: Relation, row: Row) -> str:
        known = (name for name in self.identifiers(table) if row[name] is not None)
        return " and ".join(f"{table.columns[name].sql} = {literal(row[name])}" for name in known) or "true"

    def _fill(self, table: Relation, seen: set[Relation]) -> None:
        if table in seen:
            return
        seen.add(table)
        people, targets = self._people, [target for _, target, _ in self.maker.links(table)]
        for earlier in (*targets, *self._catalog.ancestors(table)):
            self._fill(earlier, seen)
        is_nobodys = not people.columns(table) and not table.parents and set(targets) <= self.shared | {table}
        consulted = self._catalog.reach(" ".join(each.condition for each in table.policies))[1] if is_nobodys else []
        is_tenant = any(
            each is not table and table in (to for _, to, _ in self.maker.links(each)) for each in consulted
        )
        if is_nobodys and not is_tenant and (rows := self._read(table, "true", 2)):
            self.shared.add(table)
            for user in (people.owner, people.other, people.stranger, people.newcomer, *self.guests):
                self.maker.known[table, user] = rows[-1] if user == people.other else rows[0]
            return
        self._session.seeding = table.sql
        for guest in self.guests:
            self._adopt(table, guest)
        users = [people.owner, people.other]
        if table in people.profiles:
            users += [people.stranger, people.newcomer]
        for user in users:
            insert = partial(self._insert, table, user)
            outcome = self.maker.solve(table, self.maker.draft(table, user), insert, self._writable(table))[1]
            if not outcome.ok and not self._adopt(table, user) and user == people.owner:
                self.failures[table] = outcome.error

    def _writable(self, table: Relation) -> list[str]:
        return [name for name, column in table.columns.items() if not column.generated]

    def _insert(self, table: Relation, user: str, row: Row) -> Outcome:
        outcome = self._session.force(f"{table.insert(row, overriding=True)} returning {_as_text(table)}")
        if outcome.rows:
            self.maker.known[table, user] = dict(zip(table.columns, outcome.rows[0], strict=False))
        return outcome

    def _adopt(self, table: Relation, user: str) -> bool:
        """Take a row that is there already as the user's."""
        conditions = [f"{table.columns[name].sql}::text = {literal(user)}" for name in self._people.columns(table)]
        for names, target, target_names in [] if conditions else self.maker.links(table):
            if target not in self.shared and (parent := self.row(target, user)):
                conditions.append(f"{table.columns[names[0]].sql} = {literal(parent[target_names[0]])}")
        if rows := self._read(table, " or ".join(conditions) or "true", 1):
            self.maker.known[table, user] = rows[0]
        return bool(rows)

    def _read(self, table: Relation, condition: str, limit: int) -> list[Row]:
        source = f"only {table.sql}" if table.kind == "r" else table.sql
        query = f"select {_as_text(table)} from {source} where {condition} limit {limit}"
        return [dict(zip(table.columns, values, strict=False)) for values in self._session.attempt(query).rows]


def _as_text(table: Relation) -> str:
    return ", ".join(f"{column.sql}::text" for column in table.columns.values()) or "1"
