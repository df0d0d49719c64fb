"""Put files and the index back as a snapshot has them."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path

from handrail.repo.files import remove_file, write_draft
from handrail.repo.git import GitError
from handrail.repo.project import ancestors
from handrail.snapshots.capture import bytes_of, usual_mode
from handrail.snapshots.commits import Commits
from handrail.snapshots.rebuildable import is_dependency
from handrail.snapshots.records import Snapshot
from handrail.snapshots.status import Statuses, TreeStatus
from handrail.store.objects import LINK, Blob, blobs_of


@dataclass(frozen=True)
class Selection:
    """Which absolute paths an undo may touch."""

    restores: Callable[[str], bool]
    removes: Callable[[str], bool]  # if the snapshot has no such file
    restages: Callable[[str], bool]


@dataclass(frozen=True)
class FileUndo:
    path: str
    read: Callable[[], bytes] | None = None  # None if the file is to go
    mode: int | None = None  # None for a link

    def apply(self, top: str) -> None:
        """The file is whole at every moment. Raises OSError."""
        folder = os.path.dirname(self.path)
        if os.path.realpath(folder) != folder:
            raise OSError("a folder on the way to it is now a link")
        if not self.read:
            os.unlink(self.path)
            with suppress(OSError):  # at the first folder that is not empty
                for each in takewhile(lambda each: each != top, ancestors(folder)):
                    os.rmdir(each)
            return
        os.makedirs(folder, exist_ok=True)
        if os.path.isdir(self.path) and not os.path.islink(self.path):
            for empty, _, _ in os.walk(self.path, topdown=False):
                os.rmdir(empty)
        draft = write_draft(self.path, self.read(), self.mode)
        try:
            os.replace(draft, self.path)
        finally:
            remove_file(draft)


class CheckoutUndo:
    """What it takes for one checkout. Nothing is changed but `scratch`. Raises GitError."""

    def __init__(
        self, snapshot: Snapshot, number: int, statuses: Statuses, selection: Selection, scratch: Path
    ) -> None:
        self.checkout = checkout = snapshot.checkouts[number]
        self._snapshot, self._statuses, self._selection, self._scratch = snapshot, statuses, selection, scratch
        self._store, self._top = statuses.store, checkout.top
        self.problems: list[str] = []
        everything = blobs_of(self._store.git(), snapshot.tree)
        self._saved, self._staged = (
            {name.removeprefix(prefix): blob for name, blob in everything.items() if name.startswith(prefix)}
            for prefix in (f"{number}/files/", f"{number}/index/")
        )
        context = statuses.context
        self.is_there = os.path.exists(f"{self._top}/.git") or self._top == context.project.root
        self._now = statuses.of(self._top) if self.is_there else TreeStatus(self._top, "")
        self._git = Commits(context, self._store).seeing_them(
            statuses.git(self._top if self.is_there else context.project.root)
        )

    @cached_property
    def _in_head(self) -> dict[str, Blob]:
        try:
            return blobs_of(self._git, self.checkout.head) if self.checkout.head else {}
        except GitError:
            self.problems.append(
                f"{self._top}: git no longer has {self.checkout.head[:12]}, whose files are left alone"
            )
            return {}

    @cached_property
    def _in_head_now(self) -> dict[str, Blob]:
        if self._now.head == self.checkout.head:
            return self._in_head
        return blobs_of(self._git, self._now.head) if self._now.head else {}

    @cached_property
    def files(self) -> list[FileUndo]:
        """Removals come first, since they may make room."""
        left_out = set(self.checkout.left_out)
        absent = {*self.checkout.missing, *self._saved, *left_out}
        from_git = {name: blob for name, blob in self._in_head.items() if name not in absent}
        is_head_lost = bool(self.problems)
        newer = (
            () if is_head_lost else sorted({*self._in_head_now, *self._now.rows} - from_git.keys() - self._saved.keys())
        )
        removals = [
            FileUndo(path)
            for name in newer
            if self._selection.removes(path := f"{self._top}/{name}")
            and left_out.isdisjoint(ancestors(name))
            and not is_dependency(name)
            and _is_file_or_link(path)
        ]
        saved = (
            FileUndo(f"{self._top}/{name}", partial(self._store.get, blob.id), self._mode(name, blob))
            for name, blob in self._saved.items()
            if self._selection.restores(f"{self._top}/{name}")
        )
        restores = [each for each in (*saved, *self._from_git(from_git)) if not _is_so_already(each)]
        return [*removals, *sorted(restores, key=lambda each: each.path)]

    def _from_git(self, blobs: dict[str, Blob]) -> Iterator[FileUndo]:
        """Checked out by the user's repository, so that its filters and line endings apply."""

        def is_untouched(name: str, blob: Blob) -> bool:
            path = f"{self._top}/{name}"
            is_clean = name not in self._now.rows and self._in_head_now.get(name) == blob
            # One that is clean and absent lies outside a sparse checkout.
            return is_clean and (not os.path.lexists(path) or _mode_of(path) == self._mode(name, blob))

        chosen = (name for name in blobs if self._selection.restores(f"{self._top}/{name}"))
        names = [name for name in chosen if not is_untouched(name, blobs[name])]
        if not names:
            return
        git = self._git.with_variables(GIT_INDEX_FILE=f"{self._scratch}.index")
        git = git.with_config("core.splitIndex=false", "core.sparseCheckout=false", f"core.hooksPath={os.devnull}")
        git.run("read-tree", self.checkout.head)
        listing = "".join(f"{name}\0" for name in names)
        git.run("checkout-index", f"--prefix={self._scratch}/", "-z", "--stdin", stdin=listing)
        for name in names:
            read = partial(bytes_of, f"{self._scratch}/{name}")
            yield FileUndo(f"{self._top}/{name}", read, self._mode(name, blobs[name]))

    def _mode(self, name: str, blob: Blob) -> int | None:
        return None if blob.mode == LINK else self.checkout.modes.get(name, usual_mode(blob.mode, self._snapshot.umask))

    def index(self) -> dict[str, Blob | None]:
        """The entries that differ from the snapshot's, by name. None stands for no entry."""
        if not os.path.exists(f"{self._top}/.git") or (self.checkout.head and not self._in_head and self.problems):
            return {}
        then = {name: blob for name, blob in self._in_head.items() if name not in self.checkout.unstaged} | self._staged
        rows = (row.partition("\t") for row in self._git.paths("ls-files", "--stage"))
        now = {name: Blob(*head.split()[:2]) for head, _, name in rows}
        names = (name for name in {*then, *now} if self._selection.restages(f"{self._top}/{name}"))
        is_submodule = {name for name, blob in now.items() if blob.mode == "160000"}
        is_unsaved = {name for name in now if f"{self._top}/{name}" in self._snapshot.unsaved}
        return {
            name: then.get(name)
            for name in sorted(names)
            if then.get(name) != now.get(name) and name not in is_submodule and name not in is_unsaved
        }

    def restage(self, entries: dict[str, Blob | None]) -> None:
        git, lines = self._statuses.git(self._top), []
        for name, blob in entries.items():
            if blob and name in self._staged:
                content = os.fsdecode(self._store.get(blob.id))
                blob = blob.replace(id=git.run("hash-object", "-w", "--no-filters", "--stdin", stdin=content).strip())
            lines.append(f"{blob.mode} {blob.id}\t{name}\0" if blob else f"0 {'0' * len(self._any_id())}\t{name}\0")
        git.run("update-index", "--add", "--replace", "-z", "--index-info", stdin="".join(sorted(lines)))

    def _any_id(self) -> str:
        """Its length is that of the repository's ids."""
        return self.checkout.head or self._git.run("hash-object", "--stdin").strip()


def _is_file_or_link(path: str) -> bool:
    is_reached_plainly = os.path.realpath(os.path.dirname(path)) == os.path.dirname(path)
    return is_reached_plainly and (os.path.islink(path) or os.path.isfile(path))


def _mode_of(path: str) -> int | None:
    return None if os.path.islink(path) else stat.S_IMODE(os.lstat(path).st_mode)


def _is_so_already(undo: FileUndo) -> bool:
    try:
        is_alike = _is_file_or_link(undo.path) and _mode_of(undo.path) == undo.mode
        return is_alike and undo.read is not None and bytes_of(undo.path) == undo.read()
    except OSError:
        return False  # applying it says what is wrong
