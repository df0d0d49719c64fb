"""Which changes only follow HEAD, as after a checkout, pull or merge."""

from __future__ import annotations

import os

from handrail.model.verdicts import Version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.repo.git import Git
    from handrail.watch.ledger import Ledger


_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "SQUASH_MSG")
_REFLOG_DEPTH = 60


def following_head(git: Git, changed: dict[str, Version | None], ledger: Ledger) -> set[str]:
    """The files that are as HEAD has them, and got there from their former version by moves other than a commit."""
    top = git.folder
    names = {path: os.path.relpath(path, top) for path in changed if path.startswith(f"{top}/") and "\n" not in path}
    reflog = git.line("reflog", f"-{_REFLOG_DEPTH}", "--format=%H %gs", "HEAD", "--").splitlines() if names else []
    if not reflog:
        return set()
    merging = _being_merged(git)
    objects = "".join(f"{entry.split()[0]}:{name}\n" for name in names.values() for entry in reflog)
    answers = iter(git.line("cat-file", "--batch-check=%(objectname)", stdin=objects).splitlines())
    dirty = set(git.paths("diff", "--name-only", "--no-renames", "HEAD"))
    excused = set()
    for path, name in names.items():
        blobs = [next(answers, " missing") for _ in reflog]
        history = [None if blob.endswith(" missing") else blob for blob in blobs]
        former, current = changed[path], ledger.files.get(path)
        if name in merging:
            excused.add(path)
            ledger.merging[path] = True
        elif name not in dirty and bool(current) == bool(history[0]) and any(history):
            # Leaving a version from the middle of a merge, or an agent's own, loses nothing.
            passing = ledger.merging.pop(path, False) or path in ledger.pending
            blob = _blob(git, name, former, ledger)
            steps = history.index(blob) if blob in history else int(passing or blob == "")
            if steps and not any(map(_is_commit_of_change, reflog[:steps], history, history[1:])):
                excused.add(path)
    return excused


def _is_commit_of_change(entry: str, new: str | None, old: str | None) -> bool:
    return new != old and entry.partition(" ")[2].startswith(("commit:", "commit (amend"))


def _being_merged(git: Git) -> set[str]:
    git_dir = git.line("rev-parse", "--absolute-git-dir")
    under_way = any(os.path.exists(os.path.join(git_dir, name)) for name in _UNDER_WAY)
    return set(git.paths("diff", "--cached", "--name-only", "--no-renames")) if under_way else set()


def _blob(git: Git, name: str, version: Version | None, ledger: Ledger) -> str | None:
    """Git's name for a version: None if there was no file, empty if we cannot tell."""
    if not version:
        return None
    if version.link:
        return git.line("hash-object", "--stdin", stdin=version.link)
    copy = ledger.backups.copy_of(version)
    return git.line("hash-object", f"--path={name}", copy) if copy else ""
