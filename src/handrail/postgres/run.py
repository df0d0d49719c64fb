"""Load a project's database, and run the checks on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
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
from handrail.postgres.migrate import MigrationFailed, apply
from handrail.postgres.platform import DEFAULT_GRANTS, Platform
from handrail.postgres.scripts import Script, find_scripts, parse_script
from handrail.postgres.server import Connection, connect, empty_database
from handrail.postgres.session import Session

Progress = Callable[[str], None]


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
    def __init__(
        self, connection: Connection, settings: Postgres, history: History, platform: set[int], gaps: Platform
    ) -> None:
        self.gaps = gaps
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
            yield Bench(self._session, self._settings, history, self._platform, self.gaps)


@contextmanager
def loaded(top: Path, settings: Postgres, dsn: str | None, env: Environment, progress: Progress) -> Iterator[Database]:
    migrations, seeds = find_scripts(top, settings.migrations, "migrations"), find_scripts(top, settings.seed, "seed")
    try:
        progress("starting Postgres")
        with empty_database(dsn, env) as database:
            history = History()
            with connect(database) as connection:
                available = {name for (name,) in connection.execute("select name from pg_available_extensions")}
                gaps = Platform(migrations, settings.preset, available, connection.info.server_version)
                apply(database, gaps.script())
                if settings.default_grants:
                    apply(database, parse_script("default_grants", DEFAULT_GRANTS))
                there = "select oid from pg_class where oid >= 16384 union select oid from pg_proc where oid >= 16384"
                platform = {oid for (oid,) in connection.execute(there)}
                progress("applying the migrations")
                for script in migrations:
                    _apply(database, script, gaps)
                    history.note(connection, script)
            for script in seeds:
                _apply(database, script, gaps)
            with connect(database) as connection:  # a new one, since a migration may have changed its defaults
                yield Database(connection, settings, history, platform, gaps)
                connection.rollback()
    except psycopg.Error as error:
        raise UserError(f"Postgres failed: {' '.join(str(error).split())}") from None


def _apply(database: str, script: Script, gaps: Platform) -> None:
    try:
        apply(database, gaps.adapted(script))
    except MigrationFailed as error:
        raise UserError(f"{error} {gaps.lacks(error.error)}".strip()) from None


def check_all(top: Path, settings: Postgres, dsn: str | None, env: Environment, progress: Progress) -> Report:
    with loaded(top, settings, dsn, env, progress) as database, database.bench() as bench:
        return examine(bench, list(CHECKS), progress)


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
        bench.progress = partial(_step, progress, name)
        report.examined[name] = len(CHECKS[name].examined(bench))
        for flaw in _flaws(bench, name):
            if accept := next((each for each in accepts if _covers(each, flaw)), None):
                used.append(accept)
                report.accepted.append((flaw, accept.reason))
            else:
                (report.undecided if isinstance(flaw, Undecided) else report.findings).append(flaw)
    report.notes += bench.gaps.notes()
    unused = (each for each in accepts if each not in used)
    report.notes += [f"{each.check} finds nothing on {each.object}, so that need not be accepted" for each in unused]
    gone = (each for each in bench.settings.functions or () if not registry.resolve(bench, each))
    report.notes += [f"[postgres.functions] lists {each}, which does not exist" for each in gone]
    return report


def _step(progress: Progress, name: str, step: str) -> None:
    progress(f"{name}, {step}")


def _flaws(bench: Bench, name: str) -> Iterator[Flaw]:
    """`policies` decides for itself when to assume the automatic grants."""
    with nullcontext() if name == "policies" else bench.as_if_granted():
        for flaw in CHECKS[name].check(bench):
            if gap := bench.gaps.lacks(flaw.message.rpartition(": ")[2]):
                yield Undecided(flaw.check, flaw.object, f"{flaw.message}. {gap}", flaw.role, flaw.user, flaw.statement)
            else:
                yield bench.completed(flaw)


def _covers(accept: Accept, flaw: Flaw) -> bool:
    spellings = (flaw.object, flaw.object.removeprefix("public."))
    return accept.check == flaw.check and any(
        each in spellings for each in (accept.object, accept.object.replace('"', ""))
    )
