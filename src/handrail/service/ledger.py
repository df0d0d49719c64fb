"""The watch's ledger for a command, which may wait for the hooks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from handrail.model.context import Context
from handrail.watch.backups import Backups
from handrail.watch.ledger import Ledger, watch_lock

_LOCK_SECONDS = 30


@contextmanager
def open_ledger(context: Context) -> Iterator[Ledger]:
    project = context.project
    with watch_lock(project, _LOCK_SECONDS):
        ledger = Ledger(project, context.env, context.top, Backups(project.state_dir, context.env, context.now()))
        ledger.is_behind = False  # nothing is looked at here, so the mark of that must stay
        yield ledger


def accept_change(context: Context, path: str) -> None:
    """A person wants a file as it is, so `handrail restore` leaves it alone."""
    if os.path.isdir(os.path.join(context.project.state_dir, "watch")):
        with open_ledger(context) as ledger:
            if path in ledger.pending:
                del ledger.pending[path]
                ledger.save()
