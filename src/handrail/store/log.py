"""Read the log without taking the lock that hooks wait for, and without changing anything."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from handrail.model.context import Environment
from handrail.model.verdicts import Entry, UserError
from handrail.store import notices
from handrail.store.database import FILE, FORMAT

_ERROR = "internal error: "
# An ask whose call went on to run is shown as approved, in place of the entry that says so.
_ENTRIES = """
SELECT time, session, agent, role,
       CASE WHEN kind = 'ask' AND (session, call) IN (SELECT session, call FROM log WHERE kind = 'approved')
            THEN 'approved' ELSE kind END,
       guard, message, subject, call
FROM log WHERE time >= ? AND kind NOT IN ('approved', 'inform') ORDER BY time, id
"""


class Log:
    def __init__(self, state_dir: str, env: Environment) -> None:
        self._state_dir, self._env, self._path = state_dir, env, Path(state_dir, FILE)

    def entries(self, since: float) -> Iterator[Entry]:
        """Then come the errors that a failing store could not take. Raises UserError."""
        unlogged = self.errors_told()
        for row in self._query(_ENTRIES, since):
            yield (entry := Entry(*row))
            unlogged.pop(entry.message, None)
        yield from (Entry(time, "", "", "", "error", "", text) for text, time in unlogged.items() if time >= since)

    def errors_told(self) -> dict[str, float]:
        told = notices.told(self._state_dir, self._env)
        return {text.removeprefix(_ERROR): time for time, text in told if text.startswith(_ERROR)}

    def last_event(self) -> float | None:
        return next((time for (time,) in self._query("SELECT value FROM meta WHERE key = 'last_event'")), None)

    def last_fired(self) -> dict[str, float]:
        """For a gate, when it was last red."""
        fired = "kind IN ('block', 'ask', 'warn', 'inform') OR (kind = 'gate' AND message LIKE '% failed: %')"
        commits = "SELECT 'commit', max(time) FROM log WHERE kind = 'block' AND subject LIKE 'commit %'"
        return dict(self._query(f"SELECT guard, max(time) FROM log WHERE {fired} GROUP BY guard UNION ALL {commits}"))

    def _query(self, query: str, *values: object) -> Iterator[Any]:
        if not self._path.exists():
            return
        try:
            with closing(sqlite3.connect(self._path, isolation_level=None)) as connection:
                connection.execute("PRAGMA query_only = ON")
                (found,) = connection.execute("PRAGMA user_version").fetchone()
                if found > FORMAT:
                    raise UserError(f"{self._path} has format {found}, from a newer handrail.")
                yield from connection.execute(query, values) if found else ()
        except sqlite3.Error as error:
            raise UserError(f"cannot read {self._path}: {error}.") from None
