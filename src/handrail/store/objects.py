"""A bare git repository of handrail's own, which only its owner can read. It is the one place that may hold a secret.

Objects are written here and not by git, so that no filter or setting of the user's changes a byte.
"""

from __future__ import annotations

import os
import zlib

from handrail.model.context import Environment
from handrail.model.record import Record
from handrail.repo.files import read_text, remove_file, write_atomically
from handrail.store.documents import Lock, make_state_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.repo.git import Git


REGULAR, EXECUTABLE, LINK, _TREE = "100644", "100755", "120000", "40000"


class Blob(Record):
    mode: str  # git's
    id: str


class ObjectStore:
    def __init__(self, state_dir: str, env: Environment) -> None:
        self.folder = os.path.join(state_dir, "snapshots")
        self._env = env
        self.written = 0  # bytes

    def create(self) -> None:
        if os.path.exists(f"{self.folder}/HEAD"):
            return
        for folder in (os.path.dirname(self.folder), self.folder, f"{self.folder}/objects", f"{self.folder}/refs"):
            make_state_dir(folder)
        write_atomically(f"{self.folder}/HEAD", "ref: refs/heads/none\n")

    def in_use(self, seconds: float) -> Lock:
        """To be held from writing an object until a ref points at it."""
        self.create()
        return Lock(self.folder, seconds, shared=True)

    def alone(self, seconds: float) -> Lock:
        self.create()
        return Lock(self.folder, seconds)

    def git(self) -> Git:
        inherited = self._env.git(self.folder)
        variables = {name: value for name, value in inherited.variables.items() if "OBJECT_DIRECTOR" not in name}
        return inherited.replace(variables={**variables, "GIT_DIR": self.folder})

    def has(self, id: str) -> bool:
        return os.path.isfile(path := self._path(id)) and os.path.getsize(path) > 0

    def put(self, content: bytes, kind: str = "blob") -> str:
        from hashlib import sha1

        whole = f"{kind} {len(content)}\0".encode() + content
        id = sha1(whole, usedforsecurity=False).hexdigest()
        if not self.has(id):
            make_state_dir(os.path.dirname(self._path(id)))
            write_atomically(self._path(id), packed := zlib.compress(whole, 1), durable=False, mode=0o600)
            self.written += len(packed)
        return id

    def get(self, id: str) -> bytes:
        """Raises OSError if it is missing or damaged."""
        with open(self._path(id), "rb") as file:
            try:
                return zlib.decompress(file.read()).partition(b"\0")[2]
            except zlib.error:
                raise OSError(f"the copy in {file.name} is damaged") from None

    def put_tree(self, blobs: dict[str, Blob]) -> str:
        folders: dict[str, dict[str, Blob]] = {}
        entries = {}
        for path, blob in blobs.items():
            name, slash, rest = path.partition("/")
            if slash:
                folders.setdefault(name, {})[rest] = blob
            else:
                entries[os.fsencode(name)] = blob
        # Git sorts a folder as if its name ended with a slash.
        entries |= {os.fsencode(f"{name}/"): Blob(_TREE, self.put_tree(inner)) for name, inner in folders.items()}
        rows = (
            b"%s %s\0%s" % (blob.mode.encode(), name.rstrip(b"/"), bytes.fromhex(blob.id))
            for name, blob in sorted(entries.items())
        )
        return self.put(b"".join(rows), "tree")

    def point(self, ref: str, id: str) -> None:
        make_state_dir(os.path.dirname(path := f"{self.folder}/refs/{ref}"))
        # Git passes over a name that ends with `.lock`, so one that a kill leaves behind does no harm.
        write_atomically(path, f"{id}\n", durable=False, mode=0o600, suffix=".lock")

    def target(self, ref: str) -> str:
        """Empty if there is no such ref."""
        return (read_text(f"{self.folder}/refs/{ref}") or "").strip()

    def refs(self, group: str) -> dict[str, float]:
        """Each with the time at which it was last pointed."""
        folder = f"{self.folder}/refs/{group}"
        return {each.name: each.stat().st_mtime for each in os.scandir(folder)} if os.path.isdir(folder) else {}

    def release(self, ref: str) -> None:
        remove_file(f"{self.folder}/refs/{ref}")

    def prune(self) -> None:
        """Delete what no ref leads to. The caller is `alone`."""
        self.git().run("prune", "--expire=now")

    def _path(self, id: str) -> str:
        return f"{self.folder}/objects/{id[:2]}/{id[2:]}"


def blobs_of(git: Git, tree: str) -> dict[str, Blob]:
    """The files and links below a tree or a commit. Raises GitError."""
    rows = (row.partition("\t") for row in git.run("ls-tree", "-r", "-z", "--full-tree", tree).split("\0")[:-1])
    return {path: Blob(*head.split()[::2]) for head, _, path in rows if " blob " in head}
