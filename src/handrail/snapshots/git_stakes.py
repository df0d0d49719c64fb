"""What git's own commands would throw away: branches, stashes, the index, worktrees and the reflog."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from handrail.model.events import UNKNOWN, Effect
from handrail.model.verdicts import Stake
from handrail.repo.files import is_within
from handrail.repo.project import ancestors
from handrail.snapshots.records import RefMove, ref_in_words
from handrail.snapshots.stakes import Reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.snapshots.stakes import Assessment


_MOST_BRANCHES = 100


def weigh_effects(assessment: Assessment) -> None:
    for effect in assessment.call.effects:
        if effect.kind == "sweep":
            assessment.guess(os.path.realpath(effect.name or assessment.statuses.context.top), effect.position)
        elif effect.kind in _WEIGHERS:
            top = assessment.statuses.top_of(os.path.realpath(effect.folder)) if os.path.isdir(effect.folder) else None
            is_own = top in assessment.statuses.tops
            if top and os.path.exists(f"{top}/.git") and (is_own or not assessment.is_throwaway(top)):
                _WEIGHERS[effect.kind](_Repository(assessment, top, effect))


class _Repository:
    """The one that an effect acts on."""

    def __init__(self, assessment: Assessment, top: str, effect: Effect) -> None:
        self._assessment, self._top, self._effect = assessment, top, effect
        self._git, self._is_own = assessment.statuses.git(top), top in assessment.statuses.tops
        self._earlier = assessment.call.effects[: assessment.call.effects.index(effect)]

    def ref(self) -> None:
        if UNKNOWN not in self._effect.name:
            self._move(self._effect.name, self._effect.target)
        elif self._is_own and not self._effect.target:  # any branch may be meant, so each is saved in case
            statuses = self._assessment.statuses
            current = f"refs/heads/{statuses.of(self._top).branch}"
            for ref in [ref for ref in statuses.branches(self._top) if ref != current][:_MOST_BRANCHES]:
                self._move(ref, "", is_guess=True)

    def _move(self, ref: str, target: str, *, is_guess: bool = False) -> None:
        assessment, git = self._assessment, self._git
        old = git.line("rev-parse", "-q", "--verify", "--end-of-options", ref)
        new = (target and git.commit(target)) or ""
        if not old or old == new:
            return
        doomed = (ref, "refs/stash", *(move.ref for move in assessment.refs))
        others = [*(f"--exclude={each}" for each in doomed), "--glob=refs/*", *filter(None, [new])]
        orphan = git.line("log", "-n1", "--format=%ct", old, "--not", *others, "--")
        assessment.refs += [RefMove(ref, old, new)] if self._is_own else []
        if orphan:
            shared = (git.commit(effect.name) for effect in self._earlier if effect.kind == "share")
            is_shared = is_guess or git.commit(old) in shared
            subject = f"commits that only {ref_in_words(ref)} has"
            is_named = self._effect.kind == "hard" or assessment.names(ref)
            self._add(ref, subject, assessment.maker.made_commit(int(orphan)), is_named=is_named, is_kept=is_shared)

    def stash(self) -> None:
        assessment, wanted = self._assessment, self._effect.name
        stashes = [each for each in assessment.statuses.stashes(self._top) if each not in assessment.stashes]
        is_just_made = any(each.kind == "shelve" for each in assessment.call.changes[: self._effect.position])
        is_one = wanted.isdecimal()
        if is_one:
            index = int(wanted) - is_just_made
            stashes = stashes[index : index + 1] if index >= 0 else []
        is_applied = any(effect.kind == "apply" and effect.name == wanted for effect in self._earlier)
        for stash in stashes:
            assessment.stashes += [stash] if self._is_own else []
            # The agent may have stashed what somebody else had left unsaved.
            is_own = assessment.maker.made_commit(stash.time) and not assessment.maker.notes.theirs
            self._add(stash.commit, f"the stash `{stash.message}`", is_own, is_named=is_one, is_kept=is_applied)

    def index(self) -> None:
        self._replace_index(os.path.realpath(self._effect.name))

    def _replace_index(self, scope: str) -> None:
        """A staged version is lost if the disk has another."""
        assessment = self._assessment
        for name, row in assessment.statuses.of(self._top).rows.items():
            path = f"{self._top}/{name}"
            if (row.staged or row.is_unstaged) and (is_within(path, scope) or fnmatchcase(path, scope)):
                assessment.staged.append(path)
                if row.staged and row.is_edited:
                    is_own, is_hard = assessment.maker.made(path, row.in_head), self._effect.kind == "hard"
                    is_kept = any(effect.kind == "commit" for effect in self._earlier)
                    is_kept |= assessment.kept.holds(path, None, self._effect.position)
                    self._add(path, f"the staged version of {name}", is_own, is_named=not is_hard, is_kept=is_kept)

    def hard(self) -> None:
        """The index and the files become those of `target`, and the branch moves there if `name` says so."""
        assessment, effect, top = self._assessment, self._effect, self._top
        moves = bool(effect.name)
        self._replace_index(top)
        status, reach = assessment.statuses.of(top), Reach(effect.position)
        if any(each.kind == "add" for each in self._earlier):  # what has just been added is no longer untracked
            added = (f"{top}/{name}" for name, row in status.rows.items() if not row.is_tracked)
            scopes = [each.name for each in self._earlier if each.kind == "add"]
            for path in (path for path in added if any(is_within(path, scope) for scope in scopes)):
                assessment.weigh(path, reach)
        target = effect.target and self._git.commit(effect.target)
        if not (target and status.head) or target == status.head:
            return
        for name in self._git.paths("diff", "--name-only", "--no-renames", status.head, target):
            path, row = f"{top}/{name}", status.rows.get(name)
            if (row and not row.is_tracked) or not status.ignored.isdisjoint(ancestors(name)):
                assessment.weigh(path, reach)
            if moves:
                assessment.paths.append(path)
                assessment.staged.append(path)
        if moves and status.branch:
            self._move(f"refs/heads/{status.branch}", target)

    def worktree(self) -> None:
        """Git takes a path, or the end of one."""
        word, tops = self._effect.name, self._assessment.statuses.tops[1:]
        path = os.path.realpath(os.path.join(self._effect.folder, word))
        for top in [top for top in tops if top == path] or [top for top in tops if top.endswith(f"/{word}")]:
            self._assessment.weigh(top, Reach(self._effect.position))

    def reflog(self) -> None:
        if self._assessment.refs or self._git.line("rev-list", "-n1", "--reflog", "--not", "--all"):
            self._lose_history("commits that only the reflog leads to")

    def unreachable(self) -> None:
        if " commit" in self._git.line("prune", "--dry-run"):
            self._lose_history("commits that nothing leads to any more")

    def _lose_history(self, subject: str) -> None:
        self._assessment.add(subject, Stake(subject, unsaved="they are git's own history"))

    def _add(self, key: str, subject: str, is_own: bool, *, is_named: bool, is_kept: bool) -> None:
        unsaved = "" if self._is_own else f"it is in another repository, {self._top}"
        self._assessment.add(key, Stake(subject, None, not (is_own or is_kept), not is_named, is_kept, unsaved))


_WEIGHERS = {
    "ref": _Repository.ref,
    "stash": _Repository.stash,
    "index": _Repository.index,
    "hard": _Repository.hard,
    "worktree": _Repository.worktree,
    "reflog": _Repository.reflog,
    "unreachable": _Repository.unreachable,
}
