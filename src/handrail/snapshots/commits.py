"""Packs of the commits that only this repository has, so that they outlast its `git gc`.

They lie apart from the store's own objects, and lean on what the repository keeps: a pack holds only what is new.
"""

from __future__ import annotations

import json
import os
from collections.abc import Collection

from handrail.model.context import Context
from handrail.model.record import Record
from handrail.repo.files import remove_file, write_atomically
from handrail.store.documents import Document, make_state_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.repo.git import Git
    from handrail.store.objects import ObjectStore


_FIRST_BYTES = 256_000  # of history that was there before handrail, which git has kept well so far
_FIRST_COMMITS = 200


class _Seen(Record):
    tips: tuple[str, ...] = ()  # at the last snapshot
    since: float = 0  # when the chain of packs began


class Commits:
    def __init__(self, context: Context, store: ObjectStore) -> None:
        self._context, self._store, self._git = context, store, context.git(context.project.root)
        self._folder = f"{store.folder}/history"
        self._seen = Document(store.folder, "tips.json", _Seen, context.env, disposable=True)

    def follow(self, tips: set[str], stashes: set[str]) -> None:
        """Save what is new since the last snapshot, and what no ref has led to since."""
        settings, now = self._context.policy.snapshots, self._context.now()
        seen = self._seen.read() or _Seen()
        before, current = set(seen.tips), tips | stashes
        if gone := before - current:
            self.save(gone, current, settings.max_file)
        if seen.since < now - settings.keep:  # a chain begins afresh, so that old packs can expire
            self.save(stashes, tips, settings.max_file)
            for base in ([], ["HEAD~10"], ["HEAD~1"], ["HEAD"]):
                if self.save(tips, base, _FIRST_BYTES, f"--max-count={_FIRST_COMMITS}"):
                    break
            seen = _Seen(since=now)
        elif current - before:
            self.save(current - before, before, settings.max_file)
        if set(seen.tips) != current or seen.since == now:
            self._seen.write(seen.replace(tips=tuple(sorted(current))), durable=False)

    def save(self, wanted: Collection[str], known: Collection[str], most: int, *options: str) -> bool:
        """What leads up to `wanted`, and not to `known` or a remote. False if that is more than `most` bytes."""
        if not wanted:
            return True
        revisions = "".join(f"{each}\n" for each in (*wanted, *(f"^{each}" for each in known)))
        walk = ("--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", *options)
        objects = self._git.run("rev-list", *walk, "--stdin", "--not", "--remotes", stdin=revisions)
        if not objects:
            return True
        sizes = self._git.run("cat-file", "--batch-check=%(objectsize:disk)", stdin=objects)
        if sum(int(size) for size in sizes.split("\n") if size.isdigit()) > most:
            return False
        pack = os.fsencode(self._git.run("pack-objects", "-q", "--stdout", stdin=objects))
        for folder in (self._folder, f"{self._folder}/pack"):
            make_state_dir(folder)
        write_atomically(path := f"{self._folder}/pack/pack-{pack[-20:].hex()}.pack", pack, mode=0o600)
        if not os.path.exists(f"{path.removesuffix('.pack')}.idx"):
            self._git.run("index-pack", path)
        self._store.written += len(pack)
        return True

    def seeing_them(self, git: Git) -> Git:
        """A repository's git that also finds the saved commits."""
        if not os.path.isdir(self._folder):
            return git
        return git.with_variables(GIT_ALTERNATE_OBJECT_DIRECTORIES=json.dumps(self._folder, ensure_ascii=False))

    def give_back(self, commit: str) -> None:
        """Copy into the repository what it has lost of a commit. Raises GitError."""
        if not self._git.succeeds("rev-list", "--objects", "--quiet", commit, "--not", "--all"):
            git = self.seeing_them(self._git)
            objects = git.run("rev-list", "--objects", commit, "--not", "--all")
            self._git.run("unpack-objects", "-q", stdin=git.run("pack-objects", "-q", "--stdout", stdin=objects))

    def expire(self, before: float) -> None:
        folder = f"{self._folder}/pack"
        packs = [each for each in os.scandir(folder) if each.name.endswith(".pack")] if os.path.isdir(folder) else []
        for pack in (each for each in packs if each.stat().st_mtime < before):
            for suffix in (".idx", ".rev", ".pack"):
                remove_file(pack.path.removesuffix(".pack") + suffix)
