"""From what the checks found to what is reported: only what is new, and one finding for one cause."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from handrail.gates.tree import Tree
from handrail.model.context import Context
from handrail.model.verdicts import UserError
from handrail.postgres.discovery import completed
from handrail.postgres.flaws import Flaw, Ungranted
from handrail.postgres.run import Progress, Report, check_all
from handrail.text.wording import shortened


def at_base(context: Context, commit: str, dsn: str | None, progress: Progress) -> Report:
    """Where the branch left it, and by today's settings. A base that does not load excuses nothing."""
    tree = Tree(context, context.git().line("merge-base", commit, "HEAD") or commit)
    paths = [path for path in tree.entries if path.lower().endswith((".sql", "config.toml"))]
    with tempfile.TemporaryDirectory(dir=context.env.temp) as folder:
        tree.export(paths, Path(folder), float("inf"))
        try:
            settings = completed(context.policy.postgres, Path(folder))
            return check_all(Path(folder), settings, dsn, context.env, lambda step: progress(f"at the base, {step}"))
        except UserError as error:
            return Report(notes=[f"the base could not be checked, so all of this counts as new: {error}"], examined={})


def grouped(report: Report) -> Report:
    """The policies that lack only the automatic grants have one cause, and so are one finding."""
    ungranted = [each for each in report.findings if isinstance(each, Ungranted)]
    if not ungranted:
        return report
    first, tables = ungranted[0], list(dict.fromkeys(each.object for each in ungranted))
    what = f"no grant reaches {len(ungranted)} policies on {', '.join(shortened(tables, 20))}"
    message = (
        f"{what if ungranted[1:] else first.message}. Older Supabase projects get such grants automatically, and newer "
        "ones do not: set default_grants = true | false under [postgres]"
    )
    fix = " ".join(dict.fromkeys(each.fix or "" for each in ungranted))
    whole = replace(first, message=message, fix=fix, policy=None if ungranted[1:] else first.policy)
    return replace(report, findings=[whole, *(each for each in report.findings if not isinstance(each, Ungranted))])


def worse_than(report: Report, base: Report) -> Report:
    """Only what the base did not have. A message may name a migration or an id, and those do not count."""

    def marks(flaw: Flaw) -> set[tuple[str, ...]]:
        return {(flaw.check, flaw.object, re.sub(r"\d+", "", each)) for each in flaw.deeds or [flaw.message]}

    old = {mark for flaw in (*base.findings, *base.undecided) for mark in marks(flaw)}
    # Whatever an anonymous caller could do was as bad already.
    old |= {(*rest, deed.replace("an anonymous caller", "any user")) for *rest, deed in old}
    findings, undecided = (
        [each for each in flaws if not marks(each) <= old] for flaws in (report.findings, report.undecided)
    )
    known = len(report.findings) + len(report.undecided) - len(findings) - len(undecided)
    notes = [f"{known} more were there at the base already"] if known else []
    return replace(
        report,
        findings=findings,
        undecided=undecided,
        notes=report.notes + notes + ([] if base.examined else base.notes),
    )
