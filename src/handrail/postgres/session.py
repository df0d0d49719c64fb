"""Run statements as the owner or as a client, inside one transaction that is never committed."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg import sql

from handrail.postgres.server import Connection

Row = dict[str, str | None]  # every value is text, and the server casts it

_SETUP = """
begin;
set local statement_timeout = '3s'; set local lc_messages = 'C'; set local track_counts = on; set local jit = off;
set local row_security = on; set local datestyle = iso; set local client_min_messages = error;
set local request.headers = '{"host": "localhost"}'
"""
# Ids and times that may differ from one call to the next. The ids that we make up have a fixed middle.
_FRESH = re.compile(r"\b[\da-f]{8}-(?!0000-4000)[\da-f-]{27}|\d\d:\d\d:\d\d\.\d+")
_AS_OWNER = "set local session authorization default; set local role none"
_MARK = "reset handrail.mark"  # the result after it is the statement's
_ASLEEP, _AWAKE = (f"set local session_replication_role = {role}" for role in ("replica", "origin"))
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
    metadata: str = ""  # as JSON: what the user has put into their own token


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
        self._steps: list[tuple[str, str]] = []  # what has led to the present state, each with the table that it seeds
        self._becoming: dict[Actor, str] = {}
        self._counts: set[tuple[Any, ...]] = set()
        self.seeding = ""
        self.hung: dict[str, str] = {}  # each function that was cut off, with that call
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
        steps = len(self._steps)
        try:
            yield
        finally:
            del self._steps[steps:]
            if not self._connection.closed:
                self._connection.execute("rollback to undone; release undone")

    def attempt(self, statement: str, actor: Actor | None = None) -> Outcome:
        """It leaves its changes if it succeeds, and none if it fails."""
        before, after = self._around(actor)
        outcome = self._guarded(before, statement, after)
        if outcome.ok and not statement.startswith(("select", "table")):
            self._steps.append((self.seeding, f"{self._as(actor)}{statement}{'; reset role' if actor else ''}"))
        return outcome

    def force(self, statement: str) -> Outcome:
        """As the owner, with triggers and foreign keys asleep."""
        outcome = self._guarded(_ASLEEP, statement, _AWAKE)
        if outcome.ok:
            self._steps.append((self.seeding, f"{_ASLEEP}; {statement.partition(' returning ')[0]}; {_AWAKE}"))
        return outcome

    def probe(self, statement: str, actor: Actor | None = None) -> Outcome:
        before, after = self._around(actor)
        return self._guarded(before, statement, f"{after}; rollback to attempt")

    def changes(self, statement: str, actor: Actor, watched: str, *, asleep: bool = False) -> tuple[Outcome, bool]:
        """A probe, and whether the answer to a query of the owner's would have changed."""
        before, after = self._around(actor)
        answers: list[list[tuple[Any, ...]]] = []
        first, last = f"{watched}; {_ASLEEP if asleep else ''}; {before}", f"{after}; {watched}; rollback to attempt"
        outcome = self._guarded(first, statement, last, answers)
        return outcome, outcome.ok and answers[0] != answers[-1]

    def observe(self, statement: str, actor: Actor) -> tuple[Outcome, list[Effect]]:
        """A probe, with what it would have changed."""
        with self.undone():
            if not (outcome := self.attempt(statement, actor)).ok:
                return outcome, []
            # These also name the tables that earlier probes wrote. Their content tells.
            counts, self._counts = self._counts, set(self.rows(_WRITE_COUNTS))
            contents = {table: self._content(table) for table, _ in sorted(self._counts - counts)}
        effects = []
        for table, new in contents.items():
            if (old := self._content(table)) != new:
                effects.append(Effect(table, _as_rows(old - new), _as_rows(new - old)))
        return outcome, effects

    def script(self, statement: str, actor: Actor | None, tables: Collection[str], *, asleep: bool = False) -> str:
        """For psql: the rows of some tables, whatever else was done to get here, and then the statement."""
        steps = "".join(f"{text};\n" for table, text in self._steps if not table or table in tables)
        steps = steps.replace(f"; {_AWAKE};\n{_ASLEEP}; ", ";\n").replace(f"{_ASLEEP}; ", f"{_ASLEEP};\n")
        last = f"{_ASLEEP};\n" * asleep + self._as(actor).replace("; ", ";\n")
        return f"begin;\n{steps.replace(f'; {_AWAKE}', f';{chr(10)}{_AWAKE}')}{last}{statement};\nrollback;\n"

    def _content(self, table: str) -> set[str]:
        return {row for (row,) in self.rows(f"select to_jsonb(whole.*)::text from only {table} as whole")}

    def _guarded(
        self, before: str, statement: str, after: str, answers: list[list[tuple[Any, ...]]] | None = None
    ) -> Outcome:
        """`answers` gets the rows of the queries before and after the statement."""
        if hung := next((name for name in self.hung if statement.startswith(name)), None):
            return Outcome(code="57014", error=f"{hung.partition(' ')[2]}) was cut off")
        start = f"savepoint attempt; {before}"
        if not before:  # it may be a user's text, and a syntax error in that would keep the savepoint from being made
            self._connection.execute(start)
            start = ""
        try:
            cursor = self._connection.execute(f"{start}; {_MARK}; {statement}\n; {after}; release attempt")
            outcome, is_next = Outcome(), False
            for result in cursor.results():
                has_rows = (is_next or answers is not None) and result.pgresult and result.pgresult.nfields
                rows = result.fetchall() if has_rows else []
                if is_next:
                    outcome = Outcome(rows, result.rowcount)
                    if answers is None:
                        break
                elif has_rows and answers is not None:
                    answers.append(rows)
                is_next = result.statusmessage == "RESET"
        except psycopg.Error as error:
            if self._connection.broken:
                raise
            self._connection.execute("rollback to attempt; release attempt")
            facts = error.diag
            if error.sqlstate == "57014" and (call := re.match(r'(?:select|call) (?:[\w$.]|"[^"]*")+\(', statement)):
                self.hung[call[0]] = statement
            return Outcome(
                code=error.sqlstate or "XX000",
                error=facts.message_primary or str(error),
                constraint=facts.constraint_name,
                column=facts.column_name,
                raised=facts.source_function in ("exec_stmt_raise", "exec_stmt_assert"),
            )
        return outcome

    def _around(self, actor: Actor | None) -> tuple[str, str]:
        if actor is None:
            return "", ""
        if actor not in self._becoming:
            role = sql.Identifier(actor.role).as_string()
            self._becoming[actor] = (
                f"{self._settings(actor)}; set local session authorization {role}; set local role {role}"
            )
        return self._becoming[actor], f"set constraints all immediate; {_AS_OWNER}"

    def _as(self, actor: Actor | None) -> str:
        return f"{self._settings(actor)}; set local role {sql.Identifier(actor.role).as_string()}; " if actor else ""

    def _settings(self, actor: Actor) -> str:
        filled = ((name, _filled(template, actor)) for name, template in self._identity.items())
        return "select " + ", ".join(f"set_config({literal(name)}, {literal(value)}, true)" for name, value in filled)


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
    text = template.replace("{user}", actor.user or "").replace("{role}", role)
    return f'{text[:-1]}, "user_metadata": {actor.metadata}}}' if actor.metadata and text.endswith("}") else text


def _as_rows(texts: set[str]) -> list[Row]:
    return [json.loads(text, parse_int=str, parse_float=str) for text in sorted(texts)]
