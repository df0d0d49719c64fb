"""Folders for workspaces, in the temp folder. Each is locked while in use, so that a later run can clear it away."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from handrail.model.context import Context, Environment
from handrail.repo.files import fingerprint, read_text
from handrail.store.documents import Lock

_PREFIX, _WARM_PREFIX = "handrail-workspace-", "handrail-warm-"
_OWNER = ".handrail-project"  # names the project, and its date is that of the last use
_WARM_FOLDERS = 3  # of one project; further runs at the same time get throwaway ones
_WARM_SECONDS = 7 * 86400


@contextmanager
def warm_folder(context: Context) -> Iterator[Path]:
    """One that keeps its content for the next run."""
    for old in Path(context.env.temp).glob(f"{_WARM_PREFIX}*"):
        with suppress(OSError):
            is_gone = not os.path.isdir(read_text(str(old / _OWNER)) or "/")
            if is_gone or (old / _OWNER).stat().st_mtime < context.now() - _WARM_SECONDS:
                _remove_if_idle(old)
    with ExitStack() as held:
        for folder in _warm_folders(context):
            with suppress(OSError):
                folder.mkdir(0o700, exist_ok=True)
                if _is_ours(folder):
                    held.enter_context(Lock(str(folder), 0))
                    (folder / _OWNER).write_bytes(os.fsencode(context.project.root))
                    break
        else:
            folder = held.enter_context(scratch_folder(context.env))
        yield folder


def remove_warm_folders(context: Context) -> None:
    for folder in _warm_folders(context):
        with suppress(OSError):
            _remove_if_idle(folder)


def _warm_folders(context: Context) -> list[Path]:
    name = f"{_WARM_PREFIX}{os.getuid()}-{fingerprint(context.project.root):08x}"
    return [Path(context.env.temp).resolve() / f"{name}-{number}" for number in range(_WARM_FOLDERS)]


def _is_ours(folder: Path) -> bool:
    """Anyone can guess its name, and make it first."""
    status = folder.lstat()
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077


def _remove_if_idle(folder: Path) -> None:
    if _is_ours(folder):
        with Lock(str(folder), 0):
            remove_folder(folder)


@contextmanager
def scratch_folder(env: Environment) -> Iterator[Path]:
    for old in Path(env.temp).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if old.stat().st_mtime < env.clock() - 60:
                _remove_if_idle(old)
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


def remove_path(path: str | Path) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        remove_folder(Path(path))
    elif os.path.lexists(path):
        os.unlink(path)
