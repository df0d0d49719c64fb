"""Show that each database check can fail, on a defect planted in the project's own schema."""

from collections.abc import Callable
from pathlib import Path

from handrail.gates.proofs import DefectProof, GateProof
from handrail.gates.records import BROKEN, CANNOT_FAIL, PROVEN, STALE
from handrail.model.context import Context
from handrail.model.settings import Postgres
from handrail.model.verdicts import UserError
from handrail.postgres.checks.all_checks import CHECKS
from handrail.postgres.run import Database, examine, loaded


def prove_checks(
    context: Context, settings: Postgres, names: list[str], dsn: str | None, progress: Callable[[str], None]
) -> list[GateProof]:
    proofs = []
    try:
        with loaded(Path(context.top), settings, dsn, context.env, progress) as database:
            for name in names:
                progress(name)
                proofs.append(_prove(database, name))
    except UserError as error:
        proofs += [GateProof(name, BROKEN, str(error)) for name in names[len(proofs) :]]
    return proofs


def _prove(database: Database, name: str) -> GateProof:
    with database.bench() as bench:
        before = examine(bench, [name], lambda _: None)
        defect, migrations = CHECKS[name].plant(bench)
    if not before.ok:
        first = (*before.findings, *before.undecided)[0]
        return GateProof(name, BROKEN, f"it is red without a defect: {first.object}: {first.message}")
    try:
        with database.bench(*migrations) as bench:
            findings = examine(bench, [name], lambda _: None).findings
        status, reason = (PROVEN, f"found {findings[0].object}") if findings else (CANNOT_FAIL, "it stayed green")
    except UserError as error:
        status, reason = STALE, str(error)
    return GateProof(name, status, defects=[DefectProof(defect, status, reason)])
