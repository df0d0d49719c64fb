"""Load a project's database, and run the checks on it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import psycopg

from handrail.model.context import Environment
from handrail.model.settings import Accept, Postgres
from handrail.model.verdicts import UserError
from handrail.policy.postgres import configured_checks
from handrail.postgres.bench import Bench
from handrail.postgres.checks import registry
from handrail.postgres.checks.all_checks import CHECKS
from handrail.postgres.flaws import Flaw, Undecided
from handrail.postgres.history import History
from handrail.postgres.migrate import apply
from handrail.postgres.scripts import Script, find_scripts, parse_script
from handrail.postgres.server import Connection, connect, empty_database
from handrail.postgres.session import Session

Progress = Callable[[str], None]
# Supabase's dumps name these extensions, which an ordinary server lacks.
_HOSTED = re.compile(r"(?is)\w+\s+(?:on\s+)?extension\b.{0,20}\b(?:pg_graphql|pgsodium|pgjwt|supabase_vault|pg_net)\b")


@dataclass
class Report:
    findings: list[Flaw] = field(default_factory=list)
    undecided: list[Flaw] = field(default_factory=list)
    accepted: list[tuple[Flaw, str]] = field(default_factory=list)  # each with the reason
    examined: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.findings or self.undecided)


class Database:
    def __init__(self, connection: Connection, settings: Postgres, history: History, platform: set[int]) -> None:
        self._connection, self._settings, self._history, self._platform = connection, settings, history, platform
        self._session = Session(connection, settings.identity)

    @contextmanager
    def bench(self, *migrations: str) -> Iterator[Bench]:
        """Seeded, after some further migrations. All of it is undone."""
        history = deepcopy(self._history)
        with self._session.undone():
            for text in migrations:
                if error := self._session.attempt(text).error:
                    raise UserError(f"a defect could not be planted: {error}.")
                history.note(self._connection, parse_script("a planted migration", text))
            yield Bench(self._session, self._settings, history, self._platform)


@contextmanager
def loaded(top: Path, settings: Postgres, dsn: str | None, env: Environment, progress: Progress) -> Iterator[Database]:
    migrations, seeds = find_scripts(top, settings.migrations, "migrations"), find_scripts(top, settings.seed, "seed")
    try:
        progress("starting Postgres")
        with empty_database(dsn, env) as database:
            if preset := settings.preset:
                apply(database, parse_script(preset, files(__package__).joinpath(f"{preset}.sql").read_text("utf-8")))
            history = History()
            with connect(database) as connection:
                there = "select oid from pg_class where oid >= 16384 union select oid from pg_proc where oid >= 16384"
                platform = {oid for (oid,) in connection.execute(there)}
                progress("applying the migrations")
                for script in migrations:
                    apply(database, _without_hosted(script) if preset else script)
                    history.note(connection, script)
            for script in seeds:
                apply(database, script)
            with connect(database) as connection:  # a new one, since a migration may have changed its defaults
                yield Database(connection, settings, history, platform)
                connection.rollback()
    except psycopg.Error as error:
        raise UserError(f"Postgres failed: {' '.join(str(error).split())}") from None


def _without_hosted(script: Script) -> Script:
    return Script(script.name, tuple(each for each in script.statements if not _HOSTED.match(each.text)))


def examine(bench: Bench, names: list[str], progress: Progress) -> Report:
    report, used = Report(), []
    if not any(each.own for each in bench.catalog.everything):
        message = "the migrations create no table, view or function, so there is nothing to examine"
        report.findings.append(Flaw("policies", "public", message))
    accepts = [each for each in bench.settings.accept if each.check in names]
    for name in names:
        report.examined[name] = 0
        if name not in configured_checks(bench.settings):
            continue
        progress(name)
        report.examined[name] = len(CHECKS[name].examined(bench))
        for flaw in CHECKS[name].check(bench):
            if accept := next((each for each in accepts if _covers(each, flaw)), None):
                used.append(accept)
                report.accepted.append((flaw, accept.reason))
            else:
                (report.undecided if isinstance(flaw, Undecided) else report.findings).append(flaw)
    unused = (each for each in accepts if each not in used)
    report.notes += [f"{each.check} finds nothing on {each.object}, so that need not be accepted" for each in unused]
    gone = (each for each in bench.settings.functions or () if not registry.resolve(bench, each))
    report.notes += [f"[postgres.functions] lists {each}, which does not exist" for each in gone]
    return report


def _covers(accept: Accept, flaw: Flaw) -> bool:
    spellings = (flaw.object, flaw.object.removeprefix("public."))
    return accept.check == flaw.check and any(
        each in spellings for each in (accept.object, accept.object.replace('"', ""))
    )
