"""A throwaway checkout of a tree: a repository of its own, with the project's dependencies."""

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
from handrail.model.context import Context, Environment
from handrail.repo.files import read_text
from handrail.repo.git import Git
from handrail.repo.project import CLUTTER, POLICY_FILE
from handrail.store.documents import Lock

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
        return Git(str(self.root), self.env).with_config(f"core.hooksPath={os.devnull}").run(*args, stdin=stdin)

    def run(self, command: str, timeout: float) -> Run:
        return run_command(command, self.root, self.env, timeout)


def in_place(context: Context) -> Workspace:
    """The worktree itself."""
    return Workspace(Path(context.top), environment_in(Path(context.top), context))


@contextmanager
def workspace(tree: Tree, deadline: float = float("inf")) -> Iterator[Workspace]:
    """Raises SetupFailed, or OutOfTime once the monotonic clock passes `deadline`."""
    with scratch_folder(tree.context.env) as scratch:
        root = scratch / (tree.top.name or "project")
        root.mkdir()
        bare = Workspace(root, environment_in(root, tree.context))
        _make_repository(tree, bare)
        if tree.commit:
            _check_out(tree, root, scratch / ".index")
            bare.git("read-tree", tree.commit)
        else:
            move = Move(tree.top, root, deadline)
            for path in tree.entries:
                move.copy(path)
            bare.git("update-index", "--add", "-z", "--stdin", stdin=_index_paths(tree, root))
        if tree.context.policy.postgres and not (root / POLICY_FILE).exists():  # `handrail db check` reads it there
            shutil.copy(tree.project.policy_file, root)
        yield prepare(root, tree, deadline)


def prepare(root: Path, tree: Tree, deadline: float = float("inf")) -> Workspace:
    """Give a checkout what git does not: dependencies, the files to copy, and the setup command."""
    context, gates = tree.context, tree.context.policy.gate.values()
    settings = context.policy.workspace
    # A linked worktree often has no dependencies of its own, and borrows those of the main checkout.
    sources = [tree] if str(tree.top) == tree.project.root else [tree, Tree(context, top=tree.project.root)]
    inputs = [pattern for gate in gates for pattern in gate.inputs]
    for source in sources:
        move = Move(source.top, root, deadline)
        move.carry_dependencies(source)
        for name in (*source.ignored_inputs(inputs), *source.extras(settings.copy_)):
            move.copy(name, installed=True, follow=True)
    moves = [Move(source.top, root) for source in sources]
    if settings.setup or any(re.search(_INSTALLERS, gate.run) for gate in gates):
        moves += _carry_environments(root, moves, context.env, deadline)
    prepared = Workspace(root, _environment(root, moves, context))
    if settings.setup:
        left = deadline - time.monotonic()
        run = prepared.run(settings.setup, min(settings.timeout, left))
        if run.status is None and left < settings.timeout:
            raise OutOfTime
        if run.status != 0:
            raise SetupFailed(run, prepared)
    return Workspace(root, _environment(root, moves, context))  # setup may have made a .venv


def _carry_environments(root: Path, moves: list[Move], env: Environment, deadline: float) -> list[Move]:
    """An install would leave the user's own virtual environment pointing at the copy, so that is copied too."""
    folders = (Path(env.get(name)) for name in _ENVIRONMENTS if os.path.isabs(env.get(name)))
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


def _environment(root: Path, moves: list[Move], context: Context) -> dict[str, str]:
    env = environment_in(root, context)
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
def scratch_folder(env: Environment) -> Iterator[Path]:
    """It is locked while in use, so that a later run can clear away what a kill left behind."""
    for old in Path(env.temp).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if not old.is_symlink() and old.stat().st_uid == os.getuid() and old.stat().st_mtime < env.clock() - 60:
                with Lock(str(old), 0):
                    remove_folder(old)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=env.temp)).resolve()
    with Lock(str(folder), 0):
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


def _make_repository(tree: Tree, copy: Workspace) -> None:
    """It borrows the original's objects and has its history, but no remote and no hook."""
    original, git_dir = tree.project.git_dir, copy.root / ".git"
    algorithm = (original and tree.git.line("rev-parse", "--show-object-format")) or "sha1"
    git = Git(str(copy.root), copy.env).with_variables(GIT_DEFAULT_REF_FORMAT="files")
    git.run("init", "--template=", f"--object-format={algorithm}")
    excluded = [*CLUTTER, *(f"/{name}" for name in installed_folders(tree))]
    if original:
        stores = (f"{original}/objects", tree.context.env.get("GIT_OBJECT_DIRECTORY"))
        (git_dir / "objects/info/alternates").write_text(
            "".join(f"{tree.context.env.locate(each)}\n" for each in stores if each)
        )
        refs = tree.git.run(
            "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"
        )
        (git_dir / "packed-refs").write_bytes(os.fsencode(refs))
        if head := tree.commit or tree.git.commit("HEAD"):
            (git_dir / "HEAD").write_text(f"{head}\n")
        with suppress(FileNotFoundError):
            shutil.copy(f"{original}/shallow", git_dir)
        excluded.append(read_text(f"{original}/info/exclude") or "")
    (git_dir / "info").mkdir(exist_ok=True)
    (git_dir / "info/exclude").write_bytes(os.fsencode("\n".join(excluded)))


def _check_out(tree: Tree, target: Path, index: Path) -> None:
    """By the user's repository, so that its filters (LFS, line endings) apply."""
    git = tree.git.with_variables(GIT_INDEX_FILE=str(index))
    git.run("read-tree", tree.commit or "")
    git.run("checkout-index", "--all", f"--prefix={target}/")
    for path in filter(tree.is_submodule, tree.entries):
        commit = (tree.entries[path] or "").split()[1]
        clones = (folder for folder in (tree.top / path, Path(tree.project.root, path)) if (folder / ".git").exists())
        if clone := next((each for each in clones if tree.context.git(each).commit(commit)), None):
            _check_out(Tree(tree.context, commit, top=clone), target / path, index)


def _index_paths(tree: Tree, root: Path) -> str:
    return "".join(f"{path}\0" for path in tree.entries if (root / path).is_symlink() or (root / path).is_file())
