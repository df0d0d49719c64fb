"""Apply a script as migration tools do: in a session of its own and, where it can be, in one transaction."""

import re
from contextlib import suppress

import psycopg
from psycopg.errors import ActiveSqlTransaction, InvalidTransactionTermination, UnsafeNewEnumValueUsage
from psycopg.pq import TransactionStatus

from handrail.model.verdicts import UserError
from handrail.postgres.scripts import Script, Statement
from handrail.postgres.server import Connection, connect

_TRANSACTION_CONTROL = re.compile(r"(?i)(?:begin|start\s+transaction|commit|rollback|end)\b")
_NEEDS_AUTOCOMMIT = (ActiveSqlTransaction, InvalidTransactionTermination, UnsafeNewEnumValueUsage)


class MigrationFailed(UserError):
    def __init__(self, explanation: str, error: str) -> None:
        super().__init__(explanation)
        self.error = error  # as the server put it


class _NotInTransaction(Exception):
    pass


def apply(dsn: str, script: Script) -> None:
    with connect(dsn) as connection:
        if not any(_TRANSACTION_CONTROL.match(statement.text) for statement in script.statements):
            last_line = script.statements[-1].line if script.statements else 1
            with suppress(_NotInTransaction):
                whole = (Statement("begin", 1), *script.statements, Statement("commit", last_line))
                return _run(connection, Script(script.name, whole), patient=True)
            connection.rollback()
        _run(connection, script)
        if connection.info.transaction_status != TransactionStatus.IDLE:
            raise UserError(f"{script.name}: it begins a transaction and never commits it.")
    return None


def _run(connection: Connection, script: Script, *, patient: bool = False) -> None:
    for statement in script.statements:
        try:
            if statement.data is None:
                connection.execute(statement.text)
            else:
                with connection.cursor().copy(statement.text) as copy:
                    copy.write(statement.data)
        except psycopg.Error as error:
            if patient and isinstance(error, _NEEDS_AUTOCOMMIT):
                raise _NotInTransaction from None
            raise MigrationFailed(_explain(script, statement, error), error.diag.message_primary or "") from None


def _explain(script: Script, statement: Statement, error: psycopg.Error) -> str:
    facts = error.diag
    line = statement.line + statement.text.count("\n", 0, int(facts.statement_position or 1) - 1)
    message = facts.message_primary or str(error)
    said = ". ".join(part.rstrip(".") for part in (message, facts.message_detail, facts.message_hint) if part)
    is_platform = re.search(r'(?:role "(?:anon|authenticated|service_role)"|schema "auth") does not exist', message)
    explanation = f"{script.name}, line {line}: {said}."
    if is_platform:
        explanation += ' For Supabase, set preset = "supabase".'
    return explanation
