"""`handrail db`"""

import signal
import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import tomlkit
import typer

from handrail.commands.options import AsJson, DryRun, open_context
from handrail.commands.output import carry_out, print_json, say, working
from handrail.model.context import Context
from handrail.model.record import Json
from handrail.model.settings import Postgres
from handrail.model.verdicts import UserError
from handrail.policy.postgres import CHECK_KEYS, configured_checks
from handrail.postgres.discovery import completed
from handrail.postgres.flaws import Flaw
from handrail.repo.changes import Change
from handrail.repo.files import read_text
from handrail.text.credentials import mask
from handrail.text.wording import is_plain

DSN_VARIABLE = "HANDRAIL_DSN"
Dsn = Annotated[
    str | None, typer.Option(envvar=DSN_VARIABLE, help="A disposable server to use, in place of a throwaway one.")
]


Base = Annotated[str | None, typer.Option(metavar="REV", help="Report only what is worse than at this revision.")]
Scripts = Annotated[bool, typer.Option("--scripts", help="Print, for each finding, a script that shows it in psql.")]


def check(dsn: Dsn = None, as_json: AsJson = False, base: Base = None, scripts: Scripts = False) -> int:
    """Load the migrations into a throwaway Postgres, and probe them as the client roles."""
    context = open_context()
    settings = prepare(context)
    from handrail.postgres.checks.all_checks import CHECKS
    from handrail.postgres.comparing import at_base, grouped, worse_than
    from handrail.postgres.run import check_all

    commit = base and context.git().require_commit(base)
    with working("Checking") as progress:
        report = check_all(Path(context.top), settings, dsn, context.env, progress)
        if commit and not report.ok:
            report = worse_than(report, at_base(context, commit, dsn, progress))
    report = grouped(report)
    if as_json:
        flaws = {key: list(map(_as_json, getattr(report, key))) for key in ("findings", "undecided")}
        accepted = [_as_json(flaw) | {"reason": reason} for flaw, reason in report.accepted]
        print_json({"ok": report.ok, **flaws, "accepted": accepted, "examined": report.examined, "notes": report.notes})
        return int(not report.ok)
    for label, listed in (("problem", report.findings), ("undecided", report.undecided)):
        for flaw in listed:
            _show(label, flaw, with_script=scripts)
    for flaw, reason in report.accepted:
        say(f"{flaw.check}: {flaw.object}: {reason}", "accepted")
    for note in report.notes:
        say(note, "note")
    for name, each in CHECKS.items():
        what = each.noun if name in configured_checks(settings) else f"[postgres] has no `{CHECK_KEYS[name]}`"
        say(f"{name:<11}{report.examined[name]:,} ({what})", "examined")
    if not report.ok:
        say(f"Findings: {len(report.findings):,}. Undecided: {len(report.undecided):,}.")
        say("Mend each, or accept it in handrail.toml: [[postgres.accept]] with check, object and reason.")
    return int(not report.ok)


def access(dsn: Dsn = None, as_json: AsJson = False) -> None:
    """Show what an anonymous caller, a stranger, a teammate and the owner can really do to each table."""
    context = open_context()
    settings, top = prepare(context), Path(context.top)
    from handrail.postgres.isolation.access import access_table
    from handrail.postgres.run import loaded

    with working("Probing") as progress, loaded(top, settings, dsn, context.env, progress) as db, db.bench() as bench:
        with bench.as_if_granted():
            rows, assumed = list(access_table(bench, progress)), [each.name for each in bench.assumed]
        notes = list(bench.gaps.notes())
    if assumed:
        notes.append(f"default_grants is not set, so these are shown with the automatic grants: {', '.join(assumed)}")
    if as_json:
        return print_json({"tables": list(map(asdict, rows)), "notes": notes})
    width = max((len(row.table) for row in rows), default=5)
    say(f"{'table':<{width}}  anonymous  stranger   teammate   owner      belongs to")
    for row in rows:
        cells = "".join(f"{_letters(each):<11}" for each in (row.anonymous, row.stranger, row.teammate, row.owner))
        say(f"{row.table:<{width}}  {cells}{row.belongs_to or 'nobody'}")
    say("S, I, U, D: select, insert, update and delete, on a row of the owner's")
    for note in notes:
        say(note, "note")
    return None


def _letters(commands: list[str] | None) -> str:
    if commands is None:
        return ""
    return "".join(each[0].upper() if each in commands else "-" for each in ("select", "insert", "update", "delete"))


def register(dsn: Dsn = None, dry_run: DryRun = False) -> None:
    """Write the functions that clients can call now into the policy, for review."""
    context = open_context()
    settings, top = prepare(context), Path(context.top)
    from handrail.postgres.checks.registry import resolve
    from handrail.postgres.run import loaded

    with working("Reading") as progress, loaded(top, settings, dsn, context.env, progress) as db, db.bench() as bench:
        spelt = {resolve(bench, signature): signature for signature in settings.functions or ()}
        callable_ = [each for each in bench.catalog.functions if each.own and each.callers]
    wanted = dict(sorted((spelt.get(each, each.signature), each.callers) for each in callable_))
    old = read_text(context.project.policy_file) or ""
    document = tomlkit.parse(old.removeprefix("\ufeff").replace("\r\n", "\n"))
    listed = document.setdefault("postgres", {}).setdefault("functions", {})
    for signature in [each for each in listed if each not in wanted]:
        say(signature, "removed")
        del listed[signature]
    for signature, roles in wanted.items():
        if set(roles) != set((settings.functions or {}).get(signature, ())):
            say(f"{signature}: {', '.join(roles)}", "listed")
            listed[signature] = roles
    text = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in old else "\n")
    notes = ("review [postgres.functions]: revoke what no client should call, and take it off the list",)
    if text == old.removeprefix("\ufeff"):
        say("[postgres.functions] is up to date.")
    else:
        carry_out([Change(Path(context.project.policy_file), text, notes)], context.project, dry_run=dry_run)


def prepare(context: Context) -> Postgres:
    """The settings, once it is known that the checks can run."""
    settings = completed(context.policy.postgres, Path(context.top))
    if not (find_spec("psycopg") and find_spec("rstr")):
        raise UserError(
            "the database checks need the extra handrail[postgres]. "
            f'In a clone of handrail, run: {sys.executable} -m pip install ".[postgres]"'
        )
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the database is dropped
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    return settings


def _as_json(flaw: Flaw) -> Json:
    return {key: value and mask(value) for key, value in asdict(flaw).items() if key != "deeds"}


def _show(label: str, flaw: Flaw, *, with_script: bool) -> None:
    say(f"{flaw.check}: {flaw.object}: {flaw.message}", label)
    if flaw.statement:
        who = f"{flaw.role} (user {flaw.user})" if flaw.user else flaw.role
        say(f"  as {who}: {flaw.statement}", " ")
    if flaw.fix:
        for number, line in enumerate(flaw.fix.split("\n")):
            say(f"  {'    ' if number else 'fix:'} {line}", " ")
    for line in (flaw.script or "").splitlines() if with_script else ():
        print(f"           {''.join(char if is_plain(char) else ' ' for char in mask(line))}")
