"""Keep the store within `keep` and `max_size`, and empty it."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from handrail.model.context import Context
from handrail.repo.git import GitError
from handrail.snapshots import calls
from handrail.snapshots.commits import Commits
from handrail.snapshots.makers import SessionNotes
from handrail.snapshots.records import Records
from handrail.store.documents import Document
from handrail.store.objects import ObjectStore

_LIVE_SECONDS = 12 * 3600  # no host says when a session ends, so it counts as live until it has been silent this long


def expire(context: Context, store: ObjectStore) -> bool:
    """False if the store is in use, or cannot be pruned; the next snapshot then tries again."""
    try:
        with store.alone(0):
            _remove_drafts(Path(store.folder))
            _expire(context, store)
    except (OSError, GitError):
        return False
    return True


def _remove_drafts(folder: Path) -> None:
    """What a killed snapshot or undo has left."""
    for scratch in folder.glob("tmp*"):
        shutil.rmtree(scratch)
    for draft in folder.glob("objects/*/*.tmp"):
        draft.unlink()


def _expire(context: Context, store: ObjectStore) -> None:
    settings, now, records = context.policy.snapshots, context.now(), Records(store, context.env)
    snapshots = list(records.all())
    young = [each for each in snapshots if each.time >= now - settings.keep]
    latest_loss = [each.id for each in young if each.loss][:1]
    pinned = {*records.ids()[:1], *latest_loss, *_first_of_live_sessions(context)}
    droppable = [each.id for each in reversed(young) if each.id not in pinned]
    listed = set(records.ids())
    unlisted = store.refs("snapshots").keys() - listed  # a kill came before the record
    dropping = [*unlisted, *({each.id for each in snapshots} - pinned).difference(droppable)]
    while True:
        for id in dropping:
            records.drop(id)
        listed.difference_update(dropping)
        oldest = min((each.time for each in snapshots if each.id in listed), default=now)
        Commits(context, store).expire(oldest - settings.keep)  # a snapshot leans on the packs of one `keep` before it
        store.prune()
        if not droppable or size_of(store) <= settings.max_size:
            return
        count = len(droppable) // 4 + 1
        dropping, droppable = droppable[:count], droppable[count:]


def _first_of_live_sessions(context: Context) -> Iterator[str]:
    """The notes of sessions that are long over go on the way."""
    folder, now = Path(context.project.state_dir, calls.FOLDER), context.now()
    for notes in list(folder.glob("*.json")) + list(folder.glob("*.calls")):
        files = [path for path in (notes.with_suffix(".json"), notes.with_suffix(".calls")) if path.exists()]
        silence = now - max((path.stat().st_mtime for path in files), default=0)
        if silence > max(_LIVE_SECONDS, context.policy.snapshots.keep):
            notes.unlink()
        elif silence < _LIVE_SECONDS and notes.suffix == ".json":
            yield (Document(str(folder), notes.name, SessionNotes, context.env).read() or SessionNotes()).first


def size_of(store: ObjectStore) -> int:
    """In bytes, without the displaced files, which never expire."""
    folders = (Path(store.folder, name) for name in ("objects", "history", "records"))
    return sum(path.stat().st_size for folder in folders for path in folder.rglob("*") if path.is_file())


def purge(store: ObjectStore) -> None:
    with store.alone(30):
        # The records go first, so that a kill leaves none that has lost its files.
        for entry in sorted(os.scandir(store.folder), key=lambda entry: entry.name != "records"):
            shutil.rmtree(entry.path) if entry.is_dir(follow_symlinks=False) else os.unlink(entry.path)
