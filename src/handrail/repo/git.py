"""Running git."""

from __future__ import annotations

import os
from collections.abc import Mapping

from handrail.model.verdicts import UserError

_OPTIONS = ("--no-optional-locks", "-c", "core.fsmonitor=false")
_LOCATION = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


class GitError(UserError):
    pass


def git_environment() -> dict[str, str]:
    """Without what a git hook inherits, so that the folder alone says which repository is meant."""
    return {name: value for name, value in os.environ.items() if name not in _LOCATION}


def run_git(folder: str | os.PathLike[str], *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Git's output. Raises GitError."""
    import subprocess

    argv = ["git", "-C", folder, *_OPTIONS, *args]
    done = subprocess.run(argv, input=os.fsencode(stdin), env=env or git_environment(), capture_output=True)
    if done.returncode:
        raise GitError(f"git {' '.join(args[:4])}: {os.fsdecode(done.stderr).strip() or f'exit {done.returncode}'}")
    return os.fsdecode(done.stdout)


def ask_git(folder: str, *args: str, stdin: str = "") -> str | None:
    """Git's output, or None if it fails. `subprocess` is too slow to import at the end of every turn."""
    if stdin:
        try:
            return run_git(folder, *args, stdin=stdin)
        except GitError:
            return None
    argv, env = ["git", "-C", folder, *_OPTIONS, *args], git_environment()
    reader, writer = os.pipe()
    streams = [
        (os.POSIX_SPAWN_DUP2, writer, 1),
        *((os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 2)),
    ]
    with open(reader, "rb") as pipe:
        try:
            pid = os.posix_spawnp("git", argv, env, file_actions=streams)
        except (OSError, ValueError):
            return None
        finally:
            os.close(writer)
        output = pipe.read()
    return None if os.waitpid(pid, 0)[1] else os.fsdecode(output)


def git_paths(folder: str, command: str, *args: str) -> list[str]:
    return (ask_git(folder, command, "-z", *args) or "").split("\0")[:-1]


def resolve_commit(folder: str, revision: str) -> str:
    """Raises GitError."""
    if commit := ask_git(folder, "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"):
        return commit.strip()
    raise GitError(f"git knows no commit {revision!r} here.")
