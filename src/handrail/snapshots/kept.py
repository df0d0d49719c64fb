"""What a command line puts somewhere safe before it destroys it. That is saved all the same, should the step fail."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from handrail.model.events import Call
from handrail.repo.files import is_within
from handrail.repo.patterns import resolve_folders
from handrail.repo.project import ancestors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.snapshots.status import Row


_REPLACES_INDEX = ("index", "hard")


class Kept:
    def __init__(self, call: Call) -> None:
        self._effects, changes = call.effects, list(enumerate(call.changes))
        self._copied = {os.path.realpath(each.source): position for position, each in changes if each.source}
        diffs = (each for each in call.commands[:-1] if each.program == "git" and each.outputs)
        self._saves_a_patch = any(each.args in (("diff",), ("diff", "HEAD"), ("diff", "--binary")) for each in diffs)
        drops_a_stash = any(effect.kind == "stash" for effect in call.effects)
        stashed = () if drops_a_stash else ((position, each) for position, each in changes if each.kind == "shelve")
        self._stashed = {resolve_folders(each.path): position for position, each in stashed}

    def holds(self, path: str, row: Row | None, position: int) -> bool:
        """Whether a file has been copied, stashed, staged or committed by then."""
        if self._copied.get(path, position) < position:
            return True
        if any(self._stashed.get(each, position) < position for each in ancestors(path)):
            return True
        return bool(row and ((row.is_tracked and self._saves_a_patch) or self._is_in_git(path, row, position)))

    def _is_in_git(self, path: str, row: Row, position: int) -> bool:
        was_added = False
        for effect in self._effects:
            if effect.position > position or effect.kind in _REPLACES_INDEX:
                break
            if effect.kind == "commit" and (was_added or (row.staged and not row.is_edited)):
                return True
            if effect.kind == "add" or (effect.kind == "add tracked" and row.is_tracked):
                was_added |= is_within(path, effect.name) or fnmatchcase(path, effect.name)
        return was_added and all(effect.kind not in _REPLACES_INDEX for effect in self._effects)
