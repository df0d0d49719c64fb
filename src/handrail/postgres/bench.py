"""A loaded and seeded database, with what every check asks of it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from psycopg.sql import Identifier

from handrail.model.settings import Postgres
from handrail.model.verdicts import UserError
from handrail.postgres.catalog import Catalog
from handrail.postgres.flaws import Flaw
from handrail.postgres.history import History
from handrail.postgres.objects import Function, Relation
from handrail.postgres.people import People
from handrail.postgres.platform import Platform
from handrail.postgres.seed import Population
from handrail.postgres.session import Actor, Outcome, Row, Session, literal

Item = TypeVar("Item")

_PRIVILEGES = """
select role, c.oid, has_schema_privilege(role, relnamespace, 'usage'), command,
       array(select attname::text from pg_attribute
             where attrelid = c.oid and attnum > 0 and not attisdropped
               and case command when 'delete' then has_table_privilege(role, c.oid, command)
                                else has_column_privilege(role, c.oid, attnum, command) end
             order by attnum)
from pg_class c, unnest(%s::text[]) as role, unnest('{select,insert,update,delete}'::text[]) as command
where c.oid = any (%s)
"""
_UNTOUCHED = """
select c.oid, c.oid::regclass::text, relkind = 'S' from pg_class c
where relnamespace = to_regnamespace('public') and relkind in ('r', 'p', 'v', 'm', 'S') and relacl is null
  and not exists (select from pg_attribute where attrelid = c.oid and attacl is not null)
  and not exists (select from pg_class where oid = pg_partition_root(c.oid) and relacl is not null)
"""
_STEPS_SHOWN = 5


class Bench:
    def __init__(
        self, session: Session, settings: Postgres, history: History, platform: Collection[int], gaps: Platform
    ) -> None:
        self.gaps = gaps
        self.session, self.settings, self.history = session, settings, history
        self.progress: Callable[[str], None] = lambda _: None
        self.roles: list[str] = list(dict.fromkeys(settings.roles))
        existing = {name for (name,) in session.rows("select rolname from pg_roles")}
        if missing := [role for role in self.roles if role not in existing]:
            raise UserError(
                f"[postgres] roles: no migration creates the role {missing[0]}. "
                'List the roles that your clients connect as, or set preset = "supabase".'
            )
        self.catalog = Catalog(session, self.roles, platform)
        self.people = People(self.catalog, settings.users)
        self.population = Population(session, self.catalog, self.people)
        self.maker = self.population.maker
        self._new_rows: dict[tuple[Relation, int], Row] = {}
        self.refresh(self.catalog.views)
        self._privileges = self._read_privileges()
        self.are_grants_unknown = bool(settings.preset) and settings.default_grants is None
        self.assumed: list[Relation] = []  # those that have Supabase's automatic grants only for now
        self.definers = [each for each in self.catalog.functions if each.own and each.definer and each.callers]

    @contextmanager
    def as_if_granted(self) -> Iterator[None]:
        """Where nobody has said whether the project has them, a table without grants may be wide open."""
        untouched = (
            self.session.rows(_UNTOUCHED) if self.are_grants_unknown and not self.history.revokes_defaults else []
        )
        relations = self.catalog.relations
        untouched = [row for row in untouched if row[2] or (row[0] in relations and relations[row[0]].own)]
        assumed, privileges = [relations[oid] for oid, _, is_sequence in untouched if not is_sequence], self._privileges
        with self.session.undone():
            for oid, name, _ in untouched if assumed else ():
                self.session.seeding = relations[oid].sql if oid in relations else ""
                self.session.attempt(f"grant all on {name} to anon, authenticated")
            self.session.seeding = ""
            self.assumed, self._privileges = assumed, self._read_privileges() if assumed else privileges
            try:
                yield
            finally:
                self.assumed, self._privileges = [], privileges

    def completed(self, flaw: Flaw) -> Flaw:
        """With its script, and with a caveat if it rests on grants that the project may not have."""
        script = flaw.script or (flaw.statement and self.script(flaw.statement, Actor(flaw.role or "", flaw.user)))
        is_assumed = any(each.name == flaw.object for each in self.assumed)
        caveat = ", if the project has Supabase's automatic grants (see default_grants)" * is_assumed
        return replace(flaw, message=flaw.message + caveat, script=script)

    def counted(self, items: Sequence[Item], progress: Callable[[str], None]) -> Iterator[Item]:
        """With a word now and then on how far it has come."""
        step = max(len(items) // _STEPS_SHOWN, 50)
        for number, item in enumerate(items):
            if number and not number % step:
                progress(f"{number} of {len(items)}")
            yield item

    def script(self, statement: str, actor: Actor | None, *about: Relation, asleep: bool = False) -> str:
        """It makes only the rows that the statement can touch, or that decide whether it may."""
        tables: set[Relation] = set()
        pending = [*about, *self.catalog.reach(statement)[1], *self.people.profiles]
        while pending:
            if (table := pending.pop()) not in tables:
                tables.add(table)
                triggers = (each.source for each in self.catalog.functions if each.oid in table.triggers)
                pending += self.catalog.reach(" ".join((*(each.condition for each in table.policies), *triggers)))[1]
                pending += (target for _, target, _ in self.maker.links(table) if len(tables) < 20)
        return self.session.script(statement, actor, {each.sql for each in tables}, asleep=asleep)

    def definers_on(self, tables: Collection[Relation]) -> list[Function]:
        """Those that clients can call."""
        return [each for each in self.definers if any(table in self.catalog.reach(each.source)[1] for table in tables)]

    def actor(self, role: str, user: str) -> Actor:
        return Actor(role, None if role in self.settings.anonymous else user)

    def quoted(self, name: str) -> str:
        return str(self.session.value("select quote_ident(%s)", name))

    def new_row(self, table: Relation, variant: int = 1) -> Row:
        """A further row of the owner's, as a client would send it."""

        def attempt(row: Row) -> Outcome:
            with self.session.undone():
                return self.session.force(table.insert(row))

        if (table, variant) not in self._new_rows:
            draft = self.maker.draft(table, self.people.owner, variant)
            theirs = {*self.people.columns(table)[:1], *(name for name in draft if name in table.columns_in("f"))}
            free = [name for name, column in table.columns.items() if not column.generated and name not in theirs]
            row, outcome = self.maker.solve(table, draft, attempt, free)
            if not outcome.ok:  # its own row satisfied the checks, if not the keys
                known = self.population.row(table, self.people.owner) or {}
                row = draft | {name: known[name] for name in free if name in known and name in table.columns_in("c")}
            self._new_rows[table, variant] = row
        return self._new_rows[table, variant]

    def shows_rows(self, view: Relation) -> bool:
        """To the user whose rows the probes are after, were they granted it."""
        role = next((role for role in self.roles if role not in self.settings.anonymous), self.roles[0])
        with self.session.undone():
            self.open_up(role, view)
            outcome = self.session.attempt(f"select from {view.sql} limit 1", Actor(role, self.people.owner))
        return bool(outcome.count) or outcome.lacks_privilege

    def enters(self, role: str, relation: Relation) -> bool:
        return self._privileges[role, relation.oid, "select"][0]

    def granted(self, role: str, relation: Relation, command: str) -> list[str]:
        """The columns that the role may use the command on, whether or not it can enter the schema."""
        return self._privileges[role, relation.oid, command][1]

    def usable(self, role: str, relation: Relation, command: str) -> list[str]:
        return self.granted(role, relation, command) if self.enters(role, relation) else []

    def holders(self, role: str, relation: Relation) -> str:
        """Those from whom the role has its privileges on the relation, for a REVOKE."""
        query = """
            select distinct case grantee when 0 then 'public' else grantee::regrole::text end
            from (select relacl from pg_class where oid = %s union all
                  select attacl from pg_attribute where attrelid = %s) as lists (list), aclexplode(list)
            where case grantee when 0 then true else pg_has_role(%s, grantee, 'usage') end order by 1
        """
        names = [name for (name,) in self.session.rows(query, relation.oid, relation.oid, role)]
        return ", ".join(names) or self.quoted(role)

    def closing(self, function: Function) -> str:
        """The statement after which no client can call it."""
        callers = ", ".join(map(self.quoted, function.callers))
        return f"revoke execute on routine {function.signature} from public, {callers};"

    def open_up(self, role: str, table: Relation) -> None:
        """Grant everything, so that only the policies are left to decide."""
        name = Identifier(role).as_string()
        self.session.rows(f"grant usage on schema {table.schema_sql} to {name}; grant all on {table.sql} to {name}")

    def refresh(self, relations: Iterable[Relation]) -> None:
        for view in sorted((each for each in relations if each.kind == "m"), key=lambda each: each.oid):
            self.session.attempt(f"refresh materialized view {view.sql}")

    def hide(self, actor: Actor, tables: Iterable[Relation]) -> None:
        """Delete the rows that are not the actor's and that no policy shows them. What changes then had leaked."""
        deletions = []
        for table in tables:
            place, shown = "tableoid::text || ctid::text", []
            if table.secured:
                with self.session.undone():
                    self.open_up(actor.role, table)
                    shown = [row[0] for row in self.session.attempt(f"select {place} from {table.sql}", actor).rows]
            own = [f"{table.columns[name].sql}::text = {literal(actor.user)}" for name in self.people.columns(table)]
            kept = " or ".join((*own, f"{place} in ({', '.join(map(literal, ['', *shown]))})"))
            deletions.append(f"delete from {table.sql} where ({kept}) is not true")
        for deletion in deletions:
            self.session.force(deletion)

    def _read_privileges(self) -> dict[tuple[str, int, str], tuple[bool, list[str]]]:
        rows = self.session.rows(_PRIVILEGES, self.roles, list(self.catalog.relations))
        return {(role, oid, command): (enters, columns) for role, oid, enters, command, columns in rows}
