"""Keep records from inside a host's sandbox, in which git's folder is read-only.

A command works on a stand-in for the state folder, in the temp folder. The hook after the call, which runs outside the
sandbox, takes over what has changed. Opening the sandbox instead would let a script rewrite what git's hook runs.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from handrail.model.context import Environment
from handrail.repo.files import fingerprint, read_text, write_atomically
from handrail.repo.project import Project
from handrail.store.documents import make_state_dir

_RELAYED = ("tasks", "gates", "runs")
_UNCHANGED = (1, 1)  # the dates of a copy that nothing has replaced


def stand_in(project: Project, env: Environment) -> Project:
    """The project itself if its state can be written. Raises OSError."""
    state, folder = Path(project.state_dir), _folder(project, env)
    if not state.is_dir() or os.access(state, os.W_OK):
        return project
    if not folder.exists():
        folder.mkdir(0o700)
        for entry in state.iterdir():
            if entry.name in _RELAYED:
                shutil.copytree(entry, folder / entry.name, copy_function=_copy)
            else:
                (folder / entry.name).symlink_to(entry)
    return project.replace(state_dir=str(folder)) if _is_ours(folder) else project


def take_over(project: Project, env: Environment) -> None:
    """Raises OSError."""
    folder = _folder(project, env)
    if not _is_ours(folder):
        return
    for path in (path for name in _RELAYED for path in folder.glob(f"{name}/*.json")):
        if path.resolve() == path and path.stat().st_mtime != _UNCHANGED[1]:
            make_state_dir(f"{project.state_dir}/{path.parent.name}")
            write_atomically(f"{project.state_dir}/{path.relative_to(folder)}", read_text(str(path)) or "")
    shutil.rmtree(folder)


def _copy(source: str, target: str) -> None:
    os.utime(shutil.copyfile(source, target), _UNCHANGED)


def _folder(project: Project, env: Environment) -> Path:
    return Path(env.temp).resolve() / f"handrail-relay-{os.getuid()}-{fingerprint(project.state_dir):08x}"


def _is_ours(folder: Path) -> bool:
    return folder.is_dir() and not folder.is_symlink() and folder.stat().st_uid == os.getuid()
