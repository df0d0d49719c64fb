"""Run statements as the owner or as a client, inside one transaction that is never committed."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg import sql

from handrail.postgres.server import Connection

Row = dict[str, str | None]  # every value is text, and the server casts it

_SETUP = """
begin;
set local statement_timeout = '5s'; set local lc_messages = 'C'; set local track_counts = on; set local jit = off;
set local row_security = on; set local datestyle = iso; set local client_min_messages = error
"""
# Ids and times that may differ from one call to the next. The ids that we make up have a fixed middle.
_FRESH = re.compile(r"\b[\da-f]{8}-(?!0000-4000)[\da-f-]{27}|\d\d:\d\d:\d\d\.\d+")
_AS_OWNER = "set local session authorization default; set local role none"
# These go on counting through a rollback.
_WRITE_COUNTS = """
select format('%I.%I', nspname, relname), writes
from pg_class c join pg_namespace n on n.oid = relnamespace,
     lateral (select pg_stat_get_xact_tuples_inserted(c.oid) + pg_stat_get_xact_tuples_updated(c.oid)
                     + pg_stat_get_xact_tuples_deleted(c.oid) as writes) as counted
where c.oid >= 16384 and relkind = 'r' and relpersistence <> 't' and writes > 0
"""


@dataclass(frozen=True)
class Actor:
    role: str
    user: str | None = None  # None for an anonymous caller


@dataclass(frozen=True)
class Outcome:
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    count: int = 0
    code: str = ""  # SQLSTATE
    error: str = ""
    constraint: str | None = None
    column: str | None = None
    raised: bool = False  # by the schema's own code, and not by the server

    @property
    def ok(self) -> bool:
        return not self.code

    @property
    def lacks_privilege(self) -> bool:
        return self.code == "42501" and not self.raised and self.error.startswith("permission denied")

    @property
    def seen(self) -> tuple[str, list[str]]:
        """What a caller learns, in a form that can be compared."""
        return self.error, sorted(_FRESH.sub("", repr([*map(str, row)])) for row in self.rows)


@dataclass(frozen=True)
class Effect:
    """The rows of one table that a statement took away and put in. An update does both."""

    table: str
    old: list[Row]
    new: list[Row]


def literal(value: str | None) -> str:
    return "null" if value is None else sql.quote(value).strip()


class Session:
    def __init__(self, connection: Connection, identity: Mapping[str, str]) -> None:
        self._connection, self._identity = connection, identity
        connection.execute(_SETUP)

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        """For our own queries, which are not expected to fail."""
        cursor = self._connection.execute(query, parameters or None)
        return cursor.fetchall() if cursor.description else []

    def value(self, query: str, *parameters: object) -> Any:
        return self.rows(query, *parameters)[0][0]

    @contextmanager
    def undone(self) -> Iterator[None]:
        self._connection.execute("savepoint undone")
        try:
            yield
        finally:
            if not self._connection.closed:
                self._connection.execute("rollback to undone; release undone")

    def attempt(self, statement: str, actor: Actor | None = None) -> Outcome:
        """It leaves its changes if it succeeds, and none if it fails."""
        if actor is None:
            return self._guarded("", statement, "")
        return self._guarded(self._become(actor), statement, f"set constraints all immediate; {_AS_OWNER}")

    def force(self, statement: str) -> Outcome:
        """As the owner, with triggers and foreign keys asleep."""
        setting = "set local session_replication_role ="
        return self._guarded(f"{setting} replica", statement, f"{setting} origin")

    def probe(self, statement: str, actor: Actor | None = None) -> Outcome:
        with self.undone():
            return self.attempt(statement, actor)

    def observe(self, statement: str, actor: Actor) -> tuple[Outcome, list[Effect]]:
        """A probe, with what it would have changed."""
        counts = set(self.rows(_WRITE_COUNTS))
        with self.undone():
            outcome = self.attempt(statement, actor)
            written = sorted(set(self.rows(_WRITE_COUNTS)) - counts) if outcome.ok else []
            after = {table: self._content(table) for table, _ in written}
        effects = []
        for table, new in after.items():
            if (old := self._content(table)) != new:
                effects.append(Effect(table, _as_rows(old - new), _as_rows(new - old)))
        return outcome, effects

    def _content(self, table: str) -> set[str]:
        return {row for (row,) in self.attempt(f"select to_jsonb(whole.*)::text from only {table} as whole").rows}

    def _guarded(self, before: str, statement: str, after: str) -> Outcome:
        self._connection.execute(f"savepoint attempt; {before}")
        try:
            cursor = self._connection.execute(statement)
            outcome = Outcome(cursor.fetchall() if cursor.description else [], cursor.rowcount)
            self._connection.execute(f"{after}; release attempt")
        except psycopg.Error as error:
            if self._connection.broken:
                raise
            self._connection.execute("rollback to attempt; release attempt")
            facts = error.diag
            return Outcome(
                code=error.sqlstate or "XX000",
                error=facts.message_primary or str(error),
                constraint=facts.constraint_name,
                column=facts.column_name,
                raised=facts.source_function in ("exec_stmt_raise", "exec_stmt_assert"),
            )
        return outcome

    def _become(self, actor: Actor) -> str:
        settings = (
            f"set_config({literal(name)}, {literal(_filled(template, actor))}, true)"
            for name, template in self._identity.items()
        )
        role = sql.Identifier(actor.role).as_string()
        return f"select {', '.join(settings)}; set local session authorization {role}; set local role {role}"


def _filled(template: str, actor: Actor) -> str:
    """An anonymous caller gets no setting, or no JSON key, that would name a user."""
    if actor.user is None and "{user}" in template:
        claims = None
        with suppress(ValueError):
            claims = json.loads(template)
        if not isinstance(claims, dict):
            return ""
        template = json.dumps({key: value for key, value in claims.items() if "{user}" not in json.dumps(value)})
    role = json.dumps(actor.role)[1:-1] if '"{role}"' in template else actor.role
    return template.replace("{user}", actor.user or "").replace("{role}", role)


def _as_rows(texts: set[str]) -> list[Row]:
    return [json.loads(text, parse_int=str, parse_float=str) for text in sorted(texts)]
