"""`handrail justify`"""

from pathlib import Path
from typing import Annotated

import typer

from handrail.commands.options import open_despite_policy
from handrail.commands.output import say
from handrail.green.reasons import reason_file
from handrail.model.verdicts import UserError
from handrail.repo.changes import Change
from handrail.text.credentials import mask


def justify(
    subject: Annotated[str, typer.Argument(metavar="SUBJECT", help="The test, file or task that the block named.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why the check had to change.")],
) -> None:
    """Say why a test or a check was changed on purpose. The user sees the reason beside the evidence."""
    subject, reason = (mask(text.encode(errors="replace").decode()).strip() for text in (subject, reason))
    if not (subject and reason):
        raise UserError("the subject and the reason must not be empty.")
    context = open_despite_policy()[0]
    name, text = reason_file(subject, reason, context.now())
    Change(Path(context.top, name), text).apply()
    is_staged = context.project.git_dir and context.git().succeeds("add", "--force", "--", name)
    say(name, "created")
    step = "It is staged. Commit it" if is_staged else "Commit it"
    say(f"{step} with the change, so that `handrail check` finds it in CI.", " ")
