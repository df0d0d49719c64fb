"""Who owns a table's rows: a user, a tenant through a membership table, or whoever owns the row that they hang on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from handrail.postgres.bench import Bench
from handrail.postgres.isolation.vocabulary import is_tenant
from handrail.postgres.objects import Relation, words

_DEEPEST = 4


@dataclass(frozen=True)
class Link:
    table: Relation
    column: str
    parent: Relation
    key: str


def _is_guarded(table: Relation) -> bool:
    return table.secured and any(set(each.condition.split()) != {"true"} for each in table.policies)


class Ownership:
    def __init__(self, bench: Bench) -> None:
        self._bench, catalog = bench, bench.catalog
        self.links, self.rules = cache(self._links), cache(self._rules)
        self.readers: dict[Relation, list[Relation]] = {}  # of each table, the tables whose policies consult it
        for table in (each for each in catalog.tables if each.secured and each.policies):
            for consulted in (each for each in self.rules(table)[1] if each.is_table):
                self.readers.setdefault(consulted, []).append(table)
        self.memberships = [link for table in self.readers for link in self.links(table) if self._is_membership(link)]
        self._owned = {each for each in catalog.tables if bench.people.columns(each) or self.is_tenant(each)}
        pending = [link for table in catalog.tables for link in self.links(table) if self._confers(link)]
        while fresh := {link.table for link in pending if link.parent in self._owned} - self._owned:
            self._owned |= fresh

    def is_owned(self, table: Relation) -> bool:
        return table in self._owned

    def is_tenant(self, table: Relation) -> bool:
        is_named = is_tenant(table.bare.rpartition("_")[2]) and _is_guarded(table)
        is_named &= table not in self._bench.population.shared
        return any(link.parent is table for link in self.memberships) or is_named

    def is_membership(self, table: Relation) -> bool:
        return any(link.table is table for link in self.memberships)

    def parents(self, table: Relation) -> list[Link]:
        return [link for link in self.links(table) if link.parent in self._owned]

    def tenant_of(self, table: Relation, depth: int = _DEEPEST) -> Relation | None:
        above = (self.tenant_of(link.parent, depth - 1) for link in self.parents(table) if depth)
        return table if self.is_tenant(table) else next(filter(None, above), None)

    def user_column(self, table: Relation) -> str | None:
        """The one that its policies go by, or else the first."""
        named = words(" ".join(policy.condition for policy in table.policies))
        return min(self._bench.people.columns(table), key=lambda name: name not in named, default=None)

    def describe(self, table: Relation) -> str | None:
        tenant, column = self.tenant_of(table), self.user_column(table)
        through = (link.table.name for link in self.memberships if link.parent is tenant)
        owners = [f"the user in {column}"] if column else []
        owners += [" through ".join((f"a tenant in {tenant.name}", *list(through)[:1]))] if tenant else []
        above = (f"the owner of its row in {link.parent.name}" for link in self.parents(table))
        return ", and ".join(owners) or next(above, None) if self.is_owned(table) else None

    def conditions(self, table: Relation, row: str, depth: int = _DEEPEST) -> Iterator[str]:
        """Ways to say in a policy that `row` is the caller's."""
        for link in (each for each in self.memberships if each.parent is table):
            key, column = table.columns[link.key].sql, link.table.columns[link.column].sql
            for mine in self._is_callers(link.table, "mine"):
                yield f"{row}.{key} in (select {column} from {link.table.sql} mine where {mine})"
        if self.is_tenant(table) or not self.tenant_of(table):
            yield from self._is_callers(table, row)
        for link in self.parents(table) if depth else ():
            yield from self.conditions_on(link, row, depth)
        yield from self._is_callers(table, row)

    def conditions_on(self, link: Link, row: str, depth: int = _DEEPEST) -> Iterator[str]:
        alias, column = f"p{depth}", link.table.columns[link.column]
        for above in self.conditions(link.parent, alias, depth - 1):
            keys = f"select {alias}.{link.parent.columns[link.key].sql} from {link.parent.sql} {alias} where {above}"
            condition = f"{row}.{column.sql} in ({keys})"
            yield condition if column.required else f"({row}.{column.sql} is null or {condition})"

    def _is_callers(self, table: Relation, row: str) -> Iterator[str]:
        if name := self.user_column(table):
            column = table.columns[name]
            yield f"{row}.{column.sql} = {self._caller(column.declared)}"

    def _caller(self, declared: str) -> str:
        if any(each.name == "auth.uid" for each in self._bench.catalog.functions):
            return "(select auth.uid())" if declared == "uuid" else f"(select auth.uid())::text::{declared}"
        plain = [name for name, template in self._bench.settings.identity.items() if template == "{user}"]
        setting = f"nullif(current_setting('{(plain or ['request.jwt.claims'])[0]}', true), '')"
        return f"{setting}::{declared}" if plain else f"({setting}::jsonb ->> 'sub')::{declared}"

    def _rules(self, table: Relation) -> tuple[str, list[Relation]]:
        """The text of its policies and of what they call, and the relations that they consult."""
        return self._bench.catalog.reach(" ".join(policy.condition for policy in table.policies))

    def _links(self, table: Relation) -> list[Link]:
        """To other things than users."""
        bench = self._bench
        found = (
            Link(table, name, parent, key)
            for names, parent, keys in bench.maker.links(table)
            for name, key in list(zip(names, keys, strict=True))[:1]
        )
        others = (link for link in found if link.parent is not table and link.parent not in bench.population.shared)
        return [link for link in others if link.column not in bench.people.columns(table)]

    def _confers(self, link: Link) -> bool:
        """An optional link that no policy asks about, such as to a record's handler, makes nobody its owner."""
        is_asked = any(link.column in words(each.condition) for each in link.table.policies)
        is_a_thing = _is_guarded(link.parent) and link.parent not in self._bench.people.profiles
        return is_asked or is_a_thing or link.table.columns[link.column].required

    def _is_membership(self, link: Link) -> bool:
        """A user's row here decides what they may do to the parent, or to something else that hangs on it."""
        if not self._bench.people.columns(link.table) or link.parent in self._bench.people.profiles:
            return False
        for reader in (each for each in self.readers[link.table] if each is not link.table):
            is_below = reader is link.parent or any(each.parent is link.parent for each in self.links(reader))
            if is_below and link.column in words(self.rules(reader)[0]):
                return True
        return False
