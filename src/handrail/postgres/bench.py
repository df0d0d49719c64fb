"""A loaded and seeded database, with what every check asks of it."""

from collections.abc import Collection, Iterable

from psycopg.sql import Identifier

from handrail.model.settings import Postgres
from handrail.model.verdicts import UserError
from handrail.postgres.catalog import Catalog
from handrail.postgres.history import History
from handrail.postgres.objects import Relation
from handrail.postgres.people import People
from handrail.postgres.seed import Population
from handrail.postgres.session import Actor, Outcome, Row, Session, literal

_COLUMN_PRIVILEGES = """
select attname from pg_attribute
where attrelid = %s and attnum > 0 and not attisdropped and has_column_privilege(%s, attrelid, attnum, %s)
order by attnum
"""


class Bench:
    def __init__(self, session: Session, settings: Postgres, history: History, platform: Collection[int]) -> None:
        self.session, self.settings, self.history = session, settings, history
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
        query = "select has_schema_privilege(%s, relnamespace, 'usage') from pg_class where oid = %s"
        return bool(self.session.value(query, role, relation.oid))

    def granted(self, role: str, relation: Relation, command: str) -> list[str]:
        """The columns that the role may use the command on, whether or not it can enter the schema."""
        if command == "delete":
            query = "select has_table_privilege(%s, %s::oid, 'delete')"
            return list(relation.columns) if self.session.value(query, role, relation.oid) else []
        return [name for (name,) in self.session.rows(_COLUMN_PRIVILEGES, relation.oid, role, command)]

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
