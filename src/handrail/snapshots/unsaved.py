"""The files below a path of which git has no copy."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator

from handrail.model.record import Record
from handrail.repo.files import is_within
from handrail.repo.project import ancestors
from handrail.snapshots.rebuildable import is_dependency, is_ignored_output, looks_like_output, says_it_is_a_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.snapshots.status import Row, Statuses, TreeStatus


class Unsaved(Record):
    path: str
    row: Row | None = None  # None for one that git ignores, or that lies in no repository
    is_repository: bool = False  # a whole clone goes, with its history
    looks_like_output: bool = False


def unsaved_below(path: str, statuses: Statuses) -> Iterator[Unsaved]:
    """Lazily, since outside the project the first one settles the matter. Raises GitError."""
    if not os.path.lexists(path):
        return
    is_folder = os.path.isdir(path) and not os.path.islink(path)
    top = statuses.top_of(path if is_folder else os.path.dirname(path))
    if not top:
        yield from _loose(path, None, statuses)
        return
    if path == top and os.path.isdir(f"{top}/.git"):
        yield Unsaved(top, is_repository=True)
    status, start = statuses.of(top), path[len(top) + 1 :]

    def among(names: Collection[str]) -> list[str]:
        if not is_folder:
            return [start] if start in names else []
        return [name for name in names if not start or is_within(name, start)]

    for name in among(status.rows):
        row = status.rows[name]
        if os.path.lexists(f"{top}/{name}") and not row.is_deleted and (row.is_tracked or not is_dependency(name)):
            yield Unsaved(f"{top}/{name}", row, looks_like_output=not row.is_tracked and looks_like_output(name))
    for name in among(status.nested):
        yield from () if is_dependency(name) else unsaved_below(f"{top}/{name}", statuses)
    if not status.ignored.isdisjoint(ancestors(start)):
        above = (folder for folder in ancestors(os.path.dirname(path)) if len(folder) > len(top))
        yield from () if any(map(says_it_is_a_cache, above)) else _loose(path, status, statuses)
    else:
        for name in among(status.ignored):
            yield from _loose(f"{top}/{name}", status, statuses)


def _loose(path: str, around: TreeStatus | None, statuses: Statuses) -> Iterator[Unsaved]:
    """Where git does not look: in what the checkout `around` it ignores, or outside any."""
    if _is_rebuildable(path, around):
        return
    if os.path.islink(path) or os.path.isfile(path):
        is_output = bool(around and looks_like_output(path[len(around.top) + 1 :], is_ignored=True))
        yield Unsaved(path, looks_like_output=is_output)
    elif os.path.exists(f"{path}/.git"):
        yield from unsaved_below(path, statuses)
    elif os.path.isdir(path) and not says_it_is_a_cache(path):
        try:
            names = sorted(os.listdir(path))
        except OSError:
            yield Unsaved(path)
            return
        for name in names:
            yield from _loose(os.path.join(path, name), around, statuses)


def _is_rebuildable(path: str, around: TreeStatus | None) -> bool:
    if not around:
        return is_dependency(os.path.basename(path))
    name = path[len(around.top) + 1 :]
    ignored = next((each for each in ancestors(name) if each in around.ignored), name)
    # Only what is ignored by that name counts: `bin/local.env` and `data/out/run.csv` may be anyone's work.
    return (
        is_dependency(name)
        or is_ignored_output(os.path.basename(ignored))
        or (name == ignored and looks_like_output(name))
    )
