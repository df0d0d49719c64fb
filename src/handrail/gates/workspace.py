"""A throwaway checkout of a tree: a repository of its own, with the project's dependencies."""

import fcntl
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from handrail.gates.dependencies import Move, OutOfTime, installed_folders
from handrail.gates.process import Run, environment_in, run_command
from handrail.gates.tree import Tree
from handrail.model.record import Json
from handrail.repo.files import read_text
from handrail.repo.git import ask_git, git_environment, run_git
from handrail.repo.project import CLUTTER, POLICY_FILE

_PREFIX = "handrail-workspace-"
_ENVIRONMENTS = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "MYPYPATH", "NODE_PATH", *_ENVIRONMENTS)
_INSTALLERS = r"\b(uv|pip3?|poetry|pdm|hatch|rye|maturin|make|just)\b"


class SetupFailed(Exception):
    def __init__(self, run: Run, place: "Workspace") -> None:
        super().__init__(f"[workspace] setup failed: {run.outcome}")
        self.run, self.place = run, place


@dataclass(frozen=True)
class Workspace:
    root: Path
    env: dict[str, str]

    def git(self, *args: str, stdin: str = "") -> str:
        return run_git(self.root, "-c", f"core.hooksPath={os.devnull}", *args, stdin=stdin, env=self.env)

    def run(self, command: str, timeout: float) -> Run:
        return run_command(command, self.root, self.env, timeout)


@contextmanager
def workspace(tree: Tree, policy: Json, deadline: float = float("inf")) -> Iterator[Workspace]:
    """Raises SetupFailed, or OutOfTime once the monotonic clock passes `deadline`."""
    with scratch_folder() as scratch:
        root = scratch / (tree.top.name or "project")
        root.mkdir()
        bare = Workspace(root, environment_in(root))
        _make_repository(tree, bare)
        if tree.commit:
            _check_out(tree, root, scratch / ".index")
            bare.git("read-tree", tree.commit)
        else:
            move = Move(tree.top, root, deadline)
            for path in tree.entries:
                move.copy(path)
            bare.git("update-index", "--add", "-z", "--stdin", stdin=_index_paths(tree, root))
        if policy["postgres"] and not (root / POLICY_FILE).exists():  # `handrail db check` reads it there
            shutil.copy(tree.project.policy_file, root)
        yield prepare(root, tree, policy, deadline)


def prepare(root: Path, tree: Tree, policy: Json, deadline: float = float("inf")) -> Workspace:
    """Give a checkout what git does not: dependencies, the files to copy, and the setup command."""
    settings = policy["workspace"]
    # A linked worktree often has no dependencies of its own, and borrows those of the main checkout.
    sources = [tree, *[Tree(tree.project, tree.project.root)] * (str(tree.top) != tree.project.root)]
    inputs = [pattern for gate in policy["gate"].values() for pattern in gate["inputs"]]
    for source in sources:
        move = Move(source.top, root, deadline)
        move.carry_dependencies(source)
        for name in (*source.ignored_inputs(inputs), *source.extras(settings["copy"])):
            move.copy(name, installed=True)
    moves = [Move(source.top, root) for source in sources]
    if settings["setup"] or any(re.search(_INSTALLERS, gate["run"]) for gate in policy["gate"].values()):
        moves += _carry_environments(root, moves, deadline)
    prepared = Workspace(root, _environment(root, moves))
    if settings["setup"]:
        left = deadline - time.monotonic()
        run = prepared.run(settings["setup"], min(settings["timeout"], left))
        if run.status is None and left < settings["timeout"]:
            raise OutOfTime
        if run.status != 0:
            raise SetupFailed(run, prepared)
    return Workspace(root, _environment(root, moves))  # setup may have made a .venv


def _carry_environments(root: Path, moves: list[Move], deadline: float) -> list[Move]:
    """An install would leave the user's own virtual environment pointing at the copy, so that is copied too."""
    folders = (Path(os.environ[name]) for name in _ENVIRONMENTS if os.path.isabs(os.environ.get(name, "")))
    outside = (each for each in dict.fromkeys(folders) if not any(each.is_relative_to(move.source) for move in moves))
    carried = []
    for number, folder in enumerate(each for each in outside if (each / "pyvenv.cfg").exists()):
        carried.append(move := Move(folder, root / f".handrail/environment-{number}", deadline))
        if not move.target.exists():
            for name in os.listdir(folder):
                move.copy(name, installed=True)
            for each in (move, *moves):
                each.repoint(move.target)
            (root / ".handrail/.gitignore").write_text("*\n")
    return carried


def _environment(root: Path, moves: list[Move]) -> dict[str, str]:
    env = environment_in(root)
    originals = [move.source for move in moves if move.target == root]

    def moved(path: str) -> str:
        places = (move.relocate(path) for move in moves)
        return next((place for place in places if place != path and os.path.exists(place)), path)

    env |= {name: os.pathsep.join(map(moved, env[name].split(os.pathsep))) for name in _SEARCH_PATHS if name in env}
    redirect = str(Path(__file__).with_name("redirect"))
    others = [
        path for path in env.get("PYTHONPATH", "").split(os.pathsep) if path and not path.endswith("/gates/redirect")
    ]
    env["PYTHONPATH"] = os.pathsep.join((redirect, *others))
    env["HANDRAIL_WORKSPACE"] = os.pathsep.join(map(str, (root, *originals)))
    return env


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """It is locked while in use, so that a later run can clear away what a kill left behind."""
    for old in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if old.lstat().st_uid == os.getuid() and old.lstat().st_mtime < time.time() - 60:
                with _locked(old):
                    remove_folder(old)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    with _locked(folder):
        try:
            yield folder
        finally:
            remove_folder(folder)


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for parent, _, _ in os.walk(folder):  # tools such as Go leave read-only folders
        with suppress(OSError):
            os.chmod(parent, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _make_repository(tree: Tree, copy: Workspace) -> None:
    """It borrows the original's objects and has its history, but no remote and no hook."""
    original, top, git_dir = tree.project.git_dir, str(tree.top), copy.root / ".git"
    algorithm = (original and ask_git(top, "rev-parse", "--show-object-format")) or "sha1"
    env = copy.env | {"GIT_DEFAULT_REF_FORMAT": "files"}
    run_git(copy.root, "init", "--template=", f"--object-format={algorithm.strip()}", env=env)
    excluded = [*CLUTTER, *(f"/{name}" for name in installed_folders(tree))]
    if original:
        stores = (f"{original}/objects", os.environ.get("GIT_OBJECT_DIRECTORY", ""))
        (git_dir / "objects/info/alternates").write_text(
            "".join(f"{os.path.abspath(each)}\n" for each in stores if each)
        )
        refs = run_git(
            top, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"
        )
        (git_dir / "packed-refs").write_bytes(os.fsencode(refs))
        if head := tree.commit or ask_git(top, "rev-parse", "--verify", "HEAD"):
            (git_dir / "HEAD").write_text(f"{head.strip()}\n")
        with suppress(FileNotFoundError):
            shutil.copy(f"{original}/shallow", git_dir)
        excluded.append(read_text(f"{original}/info/exclude") or "")
    (git_dir / "info").mkdir(exist_ok=True)
    (git_dir / "info/exclude").write_bytes(os.fsencode("\n".join(excluded)))


def _check_out(tree: Tree, target: Path, index: Path) -> None:
    """By the user's repository, so that its filters (LFS, line endings) apply."""
    env = git_environment() | {"GIT_INDEX_FILE": str(index)}
    run_git(tree.top, "read-tree", tree.commit or "", env=env)
    run_git(tree.top, "checkout-index", "--all", f"--prefix={target}/", env=env)
    for path in filter(tree.is_submodule, tree.entries):
        commit = (tree.entries[path] or "").split()[1]
        clones = (folder for folder in (tree.top / path, Path(tree.project.root, path)) if (folder / ".git").exists())
        if clone := next((str(each) for each in clones if ask_git(str(each), "cat-file", "-t", commit)), None):
            _check_out(Tree(tree.project, clone, commit), target / path, index)


def _index_paths(tree: Tree, root: Path) -> str:
    return "".join(f"{path}\0" for path in tree.entries if (root / path).is_symlink() or (root / path).is_file())
