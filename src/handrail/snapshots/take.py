"""Take a snapshot."""

from __future__ import annotations

import time

from handrail.model.record import EMPTY, Record
from handrail.repo.git import GitError
from handrail.snapshots.capture import Capture
from handrail.snapshots.commits import Commits
from handrail.snapshots.makers import Maker, SessionNotes
from handrail.snapshots.records import Loss, Records, Snapshot, new_id
from handrail.store.documents import Document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.snapshots.records import Stash
    from handrail.snapshots.status import Statuses


_EXPIRY_SECONDS = 3600


class _Last(Record):
    """What spares the next snapshot work."""

    known: dict[str, str] = EMPTY
    expired: float = 0  # when
    written: int = 0  # bytes since then


class Occasion(Record):
    cause: str
    session: str = ""
    seconds: float = float("inf")  # for copying files
    loss: Loss | None = None
    first: tuple[str, ...] = ()  # files that must be saved, even if git ignores them
    is_after_a_person: bool = False  # what is unsaved now and not the agent's is noted as someone else's
    is_thorough: bool = False  # nobody waits, so every unchanged file is examined too
    if_changed: bool = False


def take(statuses: Statuses, occasion: Occasion) -> Snapshot:
    """Raises OSError or GitError if there is none. Single things that could not be saved are in its `unsaved`."""
    context, store = statuses.context, statuses.store
    settings, now, records = context.policy.snapshots, context.now(), Records(store, context.env)
    document = Document(store.folder, "last.json", _Last, context.env, disposable=True)
    with store.in_use(min(occasion.seconds, 60)):
        last = document.read() or _Last()
        capture = Capture(statuses, last.known, time.monotonic() + occasion.seconds)
        snapshot = _snapshot(statuses, capture, occasion)
        newest = next(records.all(), None) if occasion.if_changed else None
        if newest and _content(newest) == _content(snapshot):
            return newest
        records.write(snapshot)
    if occasion.session:
        _note(Maker(context, occasion.session), snapshot, capture, occasion)
    last = _Last(capture.known, last.expired or now, last.written + store.written)
    if last.written > settings.max_size / 20 or now - last.expired > min(settings.keep, _EXPIRY_SECONDS):
        from handrail.snapshots.expiry import expire

        last = _Last(capture.known, now) if expire(context, store) else last
    document.write(last, durable=False)
    return snapshot


def _snapshot(statuses: Statuses, capture: Capture, occasion: Occasion) -> Snapshot:
    context, store, loss = statuses.context, statuses.store, occasion.loss or Loss()
    root, now = context.project.root, context.now()
    checkouts = capture.checkouts(list(occasion.first), None if occasion.is_thorough else loss.paths)
    branches: dict[str, str] = {}
    stashes: tuple[Stash, ...] = ()
    if context.project.git_dir:
        branches, stashes, commits = statuses.branches(root), statuses.stashes(root), Commits(context, store)
        heads = {each.head for each in checkouts if each.head and each.top in statuses.tops}
        try:
            commits.follow({*branches.values(), *heads}, {stash.commit for stash in stashes})
        except GitError as error:
            capture.unsaved["the latest commits"] = str(error)
        doomed = {move.ref: move.old for move in loss.refs} | {stash.commit: stash.commit for stash in loss.stashes}
        staying = [commit for ref, commit in branches.items() if ref not in doomed] + [move.new for move in loss.refs]
        for name, commit in doomed.items():
            if not commits.save([commit], list(filter(None, staying)), context.policy.snapshots.max_size):
                capture.unsaved[name] = "it does not fit into `max_size`"
    tree = store.put_tree(capture.blobs)
    facts = (capture.umask, checkouts, branches, stashes, capture.unsaved, occasion.loss)
    return Snapshot(new_id(now), now, occasion.cause, occasion.session, tree, *facts)


def _content(snapshot: Snapshot) -> object:
    return snapshot.tree, snapshot.checkouts, snapshot.branches, snapshot.stashes


def _note(maker: Maker, snapshot: Snapshot, capture: Capture, occasion: Occasion) -> None:
    theirs = maker.others_work(capture.found) if occasion.is_after_a_person else maker.notes.theirs
    notes = SessionNotes(maker.notes.first or snapshot.id, theirs)
    if notes != maker.notes:
        maker.document.write(notes, durable=False)
