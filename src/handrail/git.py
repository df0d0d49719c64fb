"""Ask git a read-only question. `subprocess` is too slow to import at the end of every turn."""

from __future__ import annotations

import os


def ask_git(folder: str, *args: str, stdin: str = "") -> str | None:
    """Git's output, or None if it fails."""
    argv = ["git", "-C", folder, "--no-optional-locks", "-c", "core.fsmonitor=false", *args]
    env = {
        name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    if stdin:
        import subprocess

        done = subprocess.run(argv, input=os.fsencode(stdin), env=env, capture_output=True)
        return None if done.returncode else os.fsdecode(done.stdout)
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
