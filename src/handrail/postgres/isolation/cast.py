"""The callers who go after the owner's rows."""

from collections.abc import Iterator
from contextlib import contextmanager

from handrail.postgres.bench import Bench
from handrail.postgres.isolation.ownership import Ownership
from handrail.postgres.isolation.vocabulary import entitles, is_right
from handrail.postgres.objects import Relation
from handrail.postgres.session import Actor


class Cast:
    """A stranger has only signed up. A neighbour has rows and a tenant of their own."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.ownership, people = bench, Ownership(bench), bench.people
        signed_in = [role for role in bench.roles if role not in bench.settings.anonymous]
        self.anonymous = [Actor(role) for role in bench.roles if role not in signed_in]
        self.strangers, self.neighbours, self.owners = (
            [Actor(role, user) for role in signed_in] for user in (people.stranger, people.other, people.owner)
        )

    def outsiders(self, table: Relation) -> list[Actor]:
        """A neighbour differs from a stranger only where a policy consults some table."""
        return [*self.anonymous, *self.strangers, *(self.neighbours if self.ownership.rules(table)[1] else ())]

    @contextmanager
    def on_stage(self) -> Iterator[None]:
        """The neighbour was given a row in every table, and so may be an administrator of the whole site."""
        bench, ownership, people = self.bench, self.ownership, self.bench.people
        with bench.session.undone():
            for table in (each for each in bench.catalog.tables if people.columns(each)):
                bench.session.seeding = table.sql
                where, humble = (
                    bench.population.where(table, people.other),
                    bench.population.row(table, people.stranger),
                )
                rights = {
                    name: value for name, value in (humble or {}).items() if is_right(name) and name not in table.key
                }
                if rights:
                    bench.session.force(table.update(rights, where))
                elif not humble and (table in ownership.readers or entitles(table.bare)) and self._is_site_wide(table):
                    bench.session.force(f"delete from {table.sql} where {where}")
                elif not humble and ownership.is_membership(table):
                    self._promote(table)
            bench.session.seeding = ""
            yield

    @contextmanager
    def as_teammates(self) -> Iterator[None]:
        """The strangers join the owner's tenants, with the humblest role."""
        bench, people = self.bench, self.bench.people
        with bench.session.undone():
            for link in self.ownership.memberships:
                if link.table in people.profiles:
                    tenant = (bench.population.row(link.table, people.owner) or {}).get(link.column)
                    where = bench.population.where(link.table, people.stranger)
                    bench.session.force(link.table.update({link.column: tenant}, where))
                else:
                    bench.population.join(link.table, people.stranger, people.owner)
            yield

    def script(self, statement: str, actor: Actor, *tables: Relation, first: str = "", asleep: bool = False) -> str:
        with self.bench.session.undone():
            if first:
                self.bench.session.force(first)
            return self.bench.script(statement, actor, *tables, asleep=asleep)

    def _promote(self, table: Relation) -> None:
        """Each heads their own tenant."""
        bench, rules = self.bench, " ".join(self.ownership.rules(each)[0] for each in self.ownership.readers[table])
        for name in (name for name in table.columns if "role" in name.lower()):
            allowed = list(bench.maker.options(table, table.columns[name], "'owner' 'admin'"))
            for rank in [each for each in ("owner", "admin") if each in allowed and f"'{each}'" in rules][:1]:
                for user in (bench.people.owner, bench.people.other):
                    bench.session.force(table.update({name: rank}, bench.population.where(table, user)))

    def _is_site_wide(self, table: Relation) -> bool:
        """It may name a tenant too, but then a policy that forgets to ask which is taken at its word."""
        ownership = self.ownership
        is_parent = any(
            link.parent is table for each in ownership.readers.get(table, ()) for link in ownership.links(each)
        )
        return not (ownership.is_membership(table) or ownership.is_tenant(table) or is_parent)
