"""What a range of commits changes, leaving out what a merge or a rebase only carries along."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from handrail.model.events import FileChange
from handrail.repo.git import git_environment, run_git

_LARGEST_TEXT = 20_000_000


@dataclass(frozen=True)
class _Step:
    path: str
    before: tuple[str, ...]  # blobs: none for a new file, several in a merge
    after: str | None
    is_file: bool  # and not a link or a submodule
    moved: bool = False  # `before` lay at another path


def changes_in(
    top: str, commits: Sequence[str], carried: Sequence[str] = ()
) -> tuple[tuple[FileChange, ...], tuple[FileChange, ...]]:
    """The sum of the commits' changes, and each of them. `commits` come oldest first.

    A version of a file that one of the `carried` commits had made already is nobody's change.
    """
    known = {(step.path, step.after) for step in _steps(top, carried)}
    steps = [step for step in _steps(top, commits) if (step.path, step.after) not in known]
    sums: dict[str, _Step] = {}
    for step in steps:
        first = sums.get(step.path, step)
        sums[step.path] = replace(step, before=first.before, moved=first.moved)
    lasting = [step for step in sums.values() if step.moved or (step.after,) != (step.before or (None,))]
    texts = _texts(top, {blob for step in steps if step.is_file for blob in (*step.before, step.after) if blob})

    def as_change(step: _Step) -> FileChange:
        before = "\n".join(texts.get(blob, "") for blob in step.before)
        kind, content = ("write", texts.get(step.after)) if step.after else ("delete", None)
        return FileChange(os.path.join(top, step.path), content, kind=kind, through=False, before=before)

    return tuple(map(as_change, lasting)), tuple(map(as_change, steps))


def _steps(top: str, commits: Sequence[str]) -> Iterator[_Step]:
    options = ("--stdin", "-z", "-r", "--root", "-c", "--raw", "--no-abbrev", "--find-renames")
    listing = run_git(top, "diff-tree", *options, stdin="".join(f"{commit}\n" for commit in commits)) if commits else ""
    fields, commit = iter(listing.split("\0")[:-1]), ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        parents, facts = field.count(":"), field.lstrip(":").split()
        mode, (*before, after), status, path = facts[parents], facts[parents + 1 : -1], facts[-1], next(fields)
        step = _Step(
            path,
            tuple(blob for blob in before if blob.strip("0")),
            after if after.strip("0") else None,
            mode.startswith("100"),
        )
        if parents == 1 and status.startswith("R"):
            yield replace(step, after=None)
            yield replace(step, path=next(fields), moved=True)
        elif before != [after] and (parents == 1 or _was_edited(top, commit, step)):
            yield step


def _was_edited(top: str, merge: str, step: _Step) -> bool:
    """Whether a merge's version holds anything that came from no parent."""
    dense = run_git(top, "--literal-pathspecs", "diff-tree", "--cc", merge, "--", step.path)
    return "\n@@@" in dense or "\nBinary files" in dense or not step.after


def _texts(top: str, blobs: set[str]) -> dict[str, str]:
    """Those of the blobs that are text. They are read one by one, since the others may be huge."""
    texts = {}
    argv = ["git", "-C", top, "cat-file", "--batch"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=git_environment()) as git:
        assert git.stdin and git.stdout
        for blob in blobs:
            git.stdin.write(f"{blob}\n".encode())
            git.stdin.flush()
            if not (size := git.stdout.readline().split()[-1]).isdigit():
                continue  # the commit of a submodule that became a file
            data = git.stdout.read(min(int(size), _LARGEST_TEXT))
            for left in range(int(size) + 1 - len(data), 0, -_LARGEST_TEXT):
                git.stdout.read(min(left, _LARGEST_TEXT))
            if b"\0" not in data[:8000]:  # git's own test
                texts[blob] = data.decode(errors="surrogateescape")
    return texts
