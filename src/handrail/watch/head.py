"""Which changes only follow HEAD, as after a checkout, pull or merge."""

from __future__ import annotations

import os
from collections import Counter

from handrail.model.verdicts import Version
from handrail.repo.project import ancestors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.repo.git import Git
    from handrail.watch.ledger import Ledger


_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "SQUASH_MSG")
_REFLOG_DEPTH = 60
_MOST_SINGLE_FILES = 20  # about which git is asked one at a time


def following_head(git: Git, changed: dict[str, Version | None], ledger: Ledger) -> set[str]:
    """The files that got from their former version to the present one by moves of HEAD other than a commit.

    Those in a submodule or a nested repository follow its HEAD.
    """
    by_top: dict[str, dict[str, Version | None]] = {}
    for path, former in changed.items():
        if path.startswith(f"{git.folder}/") and "\n" not in path and "/.git/" not in path[len(git.folder) :]:
            above = ancestors(os.path.dirname(path))
            top = next(each for each in above if each == git.folder or os.path.exists(f"{each}/.git"))
            by_top.setdefault(top, {})[path] = former
    excused = set()
    for top, files in by_top.items():
        own = git.replace(folder=top).with_config("log.showSignature=false")
        excused |= _Head(own, ledger, is_nested=top != git.folder).excuses(files)
    return excused


class _Head:
    def __init__(self, git: Git, ledger: Ledger, *, is_nested: bool) -> None:
        self._git, self._ledger, self._is_nested = git, ledger, is_nested
        self._reflog = git.line("reflog", f"-{_REFLOG_DEPTH}", "--format=%H %gs", "HEAD", "--").splitlines()
        self._questions = _MOST_SINGLE_FILES

    def excuses(self, changed: dict[str, Version | None]) -> set[str]:
        git, ledger = self._git, self._ledger
        if not self._reflog:
            return set()
        names = {path: os.path.relpath(path, git.folder) for path in changed}
        commits = [entry.split()[0] for entry in self._reflog]
        objects = list(dict.fromkeys(f"{commit}:{name}" for name in names.values() for commit in commits))
        answers = git.line("cat-file", "--batch-check=%(objectname)", stdin="".join(f"{each}\n" for each in objects))
        blobs = {key: id for key, id in zip(objects, answers.split("\n"), strict=False) if not id.endswith(" missing")}
        dirty, merging = set(git.paths("diff", "--name-only", "--no-renames", "HEAD")), self._being_merged()
        excused = set()
        for path, name in names.items():
            history = [blobs.get(f"{commit}:{name}") for commit in commits]
            former, current = changed[path], ledger.files.get(path)
            if name in merging:
                excused.add(path)
                ledger.merging[path] = True
            elif name in dirty:
                if former and current and self._carries_the_same_edit(former, current, history):
                    excused.add(path)
            elif bool(current) == bool(history[0]) and any(history) and self._follows(path, former, history):
                excused.add(path)
        return excused

    def _follows(self, path: str, former: Version | None, history: list[str | None]) -> bool:
        # Leaving a version from the middle of a merge, or an agent's own, loses nothing.
        passing = self._ledger.merging.pop(path, False) or path in self._ledger.pending
        blob = self._blob(path, former, history)
        if blob in history:
            steps = history.index(blob)
        elif self._is_nested and not former:  # it has just been cloned
            return not any(entry.partition(" ")[2].startswith("commit") for entry in self._reflog)
        else:
            steps = int(passing or blob == "")
        return steps > 0 and not self._was_committed(history, steps)

    def _was_committed(self, history: list[str | None], steps: int) -> bool:
        moves = zip(self._reflog[:steps], history, history[1:], strict=False)
        return any(
            new != old and entry.partition(" ")[2].startswith(("commit:", "commit (amend")) for entry, new, old in moves
        )

    def _carries_the_same_edit(self, former: Version, current: Version, history: list[str | None]) -> bool:
        """Git has moved an uncommitted edit onto a new HEAD, as `--autostash` does."""
        steps = next((number for number, blob in enumerate(history) if blob != history[0]), 0)
        if not (steps and history[0] and history[steps]) or self._was_committed(history, steps) or not self._may_ask():
            return False
        backups = self._ledger.backups
        before, after = (Counter(os.fsdecode(backups.content_of(each)).splitlines()) for each in (former, current))
        old, new = (Counter(self._git.line("cat-file", "blob", str(history[at])).splitlines()) for at in (steps, 0))
        return before != after and before + new == after + old

    def _being_merged(self) -> set[str]:
        git_dir = self._git.line("rev-parse", "--absolute-git-dir")
        under_way = any(os.path.exists(os.path.join(git_dir, name)) for name in _UNDER_WAY)
        only_conflicts = () if under_way else ("--diff-filter=U",)
        return set(self._git.paths("diff", "--cached", "--name-only", "--no-renames", *only_conflicts))

    def _blob(self, path: str, version: Version | None, history: list[str | None]) -> str | None:
        """Git's name for a version: None if there was no file, empty if we cannot tell."""
        if not version:
            return None
        backups = self._ledger.backups
        exact = "" if version.link else backups.blob_of(version)
        if exact in history:  # no filter or line ending comes between the disk and git
            return exact
        if not ((version.link or exact) and self._may_ask()):
            return ""
        if version.link:
            return self._git.line("hash-object", "--stdin", stdin=version.link)
        return self._git.line(
            "hash-object", f"--path={path}", "--stdin", stdin=os.fsdecode(backups.content_of(version))
        )

    def _may_ask(self) -> bool:
        self._questions -= 1
        return self._questions >= 0
