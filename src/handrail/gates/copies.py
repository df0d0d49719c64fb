"""A copy of the project that can be made to hold any tree: a repository of its own, with the dependencies."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from handrail.gates.dependencies import installed_folders
from handrail.gates.folders import remove_path, scratch_folder
from handrail.gates.isolation import without_env_files
from handrail.gates.process import environment_in
from handrail.gates.tree import SUBMODULE, Tree
from handrail.gates.workspace import Workspace, prepare, sources_of
from handrail.model.context import Context
from handrail.model.record import EMPTY, Record
from handrail.repo.files import read_text
from handrail.repo.git import Git
from handrail.repo.project import CLUTTER, POLICY_FILE, ancestors
from handrail.store.documents import Document

# What tools build here and check against the sources themselves. So do those that tag their folder as a cache.
_CACHES = (*CLUTTER, ".tox", ".nox", ".git")


class _Held(Record):
    files: dict[str, str] = EMPTY  # each one's version, and the signature that its copy had
    installed: tuple[str, ...] = ()


@contextmanager
def workspace(tree: Tree) -> Iterator[Workspace]:
    """A throwaway one. Raises SetupFailed."""
    with scratch_folder(tree.context.env) as folder:
        yield Copy(folder, tree.context).holding(tree)


class Copy:
    """It writes only what differs, so compilers and type checkers find their caches still good."""

    def __init__(self, folder: Path, context: Context) -> None:
        self._context, self.root = context, folder / (Path(context.project.root).name or "project")
        self._document = Document(str(folder), ".handrail-files.json", _Held, context.env, disposable=True)
        self._held = self._document.read() or _Held()
        self._last: tuple[tuple[Tree, bool], Tree, Workspace] | None = None
        self._has_dependencies = False

    def holding(self, tree: Tree, deadline: float = float("inf"), *, isolated: bool = False) -> Workspace:
        """Raises SetupFailed, or OutOfTime once the monotonic clock passes `deadline`."""
        if self._last and self._last[0] == (tree, isolated):
            self._write(self._last[1], deadline)  # a formatter among the gates must not mend it for the next
            return self._last[2]
        self._last, context = None, self._context
        shown = without_env_files(tree) if isolated else tree
        sources = sources_of(tree)
        installed = tuple(dict.fromkeys(name for source in sources for name in installed_folders(source)))
        self.root.mkdir(exist_ok=True)
        for name in {*self._held.installed} - {*installed}:
            if (self.root / name).parent.resolve() == (self.root / name).parent:
                remove_path(self.root / name)
        self._held = self._held.replace(installed=installed)
        wanted = {*shown.versions, *installed}
        self._sweep("", wanted, {folder for path in wanted for folder in ancestors(os.path.dirname(path))})
        self._write(shown, deadline)
        _make_repository(shown, installed, Workspace(self.root, environment_in(self.root, context)))
        if context.policy.postgres and not (self.root / POLICY_FILE).exists():  # `handrail db check` reads it there
            shutil.copy(context.project.policy_file, self.root)
        place = prepare(self.root, tree, deadline, isolated=isolated, has_dependencies=self._has_dependencies)
        self._has_dependencies = not context.policy.workspace.setup
        self._last = (tree, isolated), shown, place
        return place

    def _sweep(self, folder: str, wanted: set[str], holders: set[str]) -> None:
        """Remove what earlier trees and runs have left."""
        for entry in list(os.scandir(self.root / folder)):
            name, is_folder = os.path.join(folder, entry.name), entry.is_dir(follow_symlinks=False)
            if name in holders and is_folder:
                self._sweep(name, wanted, holders)
                continue
            is_cache = is_folder and (entry.name in _CACHES or os.path.exists(f"{entry.path}/CACHEDIR.TAG"))
            if name in holders or not (name in wanted or is_cache):
                remove_path(entry.path)

    def _write(self, tree: Tree, deadline: float) -> None:
        versions, root = tree.versions, self.root
        files = {
            path: held
            for path, version in versions.items()
            if (held := f"{version} {_signature(f'{root}/{path}')}") == self._held.files.get(path)
            and not version.startswith(SUBMODULE)
        }
        stale = [path for path in versions if path not in files]
        dates = {path: os.lstat(root / path).st_mtime for path in stale if os.path.lexists(root / path)}
        for path in dates:
            remove_path(root / path)
        tree.export(stale, root, deadline)
        is_steady = not (stale and tree.reads_the_disk) or tree.afresh().versions == versions
        for path in (path for path in stale if os.path.lexists(root / path)):
            # Bytecode and mypy's cache go by size and date in whole seconds, and cargo by a file's being newer.
            date = max(self._context.now(), int(dates.get(path, 0)) + 1)
            os.utime(root / path, (date, date), follow_symlinks=False)
            if is_steady:
                files[path] = f"{versions[path]} {_signature(f'{root}/{path}')}"
        self._held = self._held.replace(files=files)
        self._document.write(self._held, durable=False)


def _signature(path: str) -> str:
    try:
        status = os.lstat(path)
    except OSError:
        return ""
    return f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_size} {status.st_ino}"


def _make_repository(tree: Tree, installed: tuple[str, ...], copy: Workspace) -> None:
    """It borrows the original's objects and has its history, but no remote and no hook."""
    original, git_dir = tree.project.git_dir, copy.root / ".git"
    remove_path(git_dir)
    head = tree.head if original else None
    algorithm = (original and tree.git.line("rev-parse", "--show-object-format")) or "sha1"
    git = Git(str(copy.root), copy.env).with_variables(GIT_DEFAULT_REF_FORMAT="files")
    git.run("init", "--template=", f"--object-format={algorithm}")
    excluded = [*CLUTTER, *(f"/{name}" for name in installed)]
    if original:
        stores = (f"{original}/objects", tree.context.env.get("GIT_OBJECT_DIRECTORY"))
        (git_dir / "objects/info/alternates").write_text(
            "".join(f"{tree.context.env.locate(each)}\n" for each in stores if each)
        )
        refs = tree.git.run(
            "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"
        )
        (git_dir / "packed-refs").write_bytes(os.fsencode(refs))
        if head:
            (git_dir / "HEAD").write_text(f"{head}\n")
        with suppress(FileNotFoundError):
            shutil.copy(f"{original}/shallow", git_dir)
        excluded.append(read_text(f"{original}/info/exclude") or "")
    (git_dir / "info").mkdir(exist_ok=True)
    (git_dir / "info/exclude").write_bytes(os.fsencode("\n".join(excluded)))
    _fill_index(tree, head, copy)


def _fill_index(tree: Tree, head: str | None, copy: Workspace) -> None:
    committed = Tree(tree.context, head, top=tree.top).versions if head and head != tree.commit else {}
    if head:
        copy.git("read-tree", head)
    if not tree.commit:
        paths = (path for path in {*committed, *tree.versions} if committed.get(path) != tree.versions.get(path))
        files = (path for path in paths if (copy.root / path).is_symlink() or not (copy.root / path).is_dir())
        options = ("--add", "--remove", "--replace", "-z", "--stdin")
        copy.git("update-index", *options, stdin="".join(f"{path}\0" for path in sorted(files)))
