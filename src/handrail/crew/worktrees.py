"""A crew's worktrees. Any step may be cut short by a kill, so each can be repeated from whatever it left."""

import os
import threading
from functools import cache
from pathlib import Path

from handrail.gates.process import clean_environment
from handrail.gates.workspace import remove_folder
from handrail.repo.files import fingerprint, read_text
from handrail.repo.git import GitError, ask_git, run_git
from handrail.repo.project import CLUTTER, Project

KEPT_REFS = "refs/handrail/tasks"
_ADMINISTRATION = threading.RLock()  # git fails on a worktree that is half made


def git(folder: Path | str, *args: str, env: dict[str, str] | None = None) -> str:
    """As the supervisor: without hooks, prompts or background work."""
    options = (f"core.hooksPath={os.devnull}", "commit.gpgSign=false", "gc.auto=0", "maintenance.auto=false")
    flags = (flag for option in (*options, "rerere.enabled=false") for flag in ("-c", option))
    return run_git(folder, *flags, *args, env=clean_environment() | _identity(str(folder)) | (env or {})).strip()


def tip_of(project: Project, ref: str) -> str | None:
    return (ask_git(project.root, "rev-parse", "-q", "--verify", f"{ref}^{{commit}}") or "").strip() or None


def contains(project: Project, tip: str, commit: str) -> bool:
    return ask_git(project.root, "merge-base", "--is-ancestor", commit, tip) is not None


def crew_folder(project: Project) -> Path:
    """Outside the user's checkout, and outside `.git`, where Claude Code refuses to write."""
    base = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state").resolve()
    return base / "handrail" / f"{os.path.basename(project.root)}-{fingerprint(project.root):08x}"


class Worktree:
    def __init__(self, project: Project, name: str, branch: str | None = None) -> None:
        self.project, self.path, self.branch = project, crew_folder(project) / name, branch

    @property
    def exists(self) -> bool:
        """Whole, and not still locked as git's `worktree add` has it meanwhile."""
        folders = self._administration()
        return (self.path / ".git").is_file() and any(not (folder / "locked").exists() for folder in folders)

    @property
    def has_branch(self) -> bool:
        return bool(tip_of(self.project, f"refs/heads/{self.branch}"))

    def renew(self, commit: str) -> None:
        """From nothing, so that no file, half-done rebase or lock is carried over."""
        with _ADMINISTRATION:
            self.unlock()
            self.remove()
            place = ("--no-track", "-B", self.branch) if self.branch else ("--detach",)
            git(self.project.root, "worktree", "add", "--quiet", *place, str(self.path), commit)

    def remove(self) -> None:
        with _ADMINISTRATION:
            for folder in (self.path, *self._administration()):
                remove_folder(folder)

    def unlock(self) -> None:
        """Only for when no agent is at work here."""
        locks = [lock for folder in self._administration() for lock in folder.glob("*.lock")]
        for lock in (*locks, *[Path(self.project.git_dir or "", f"refs/heads/{self.branch}.lock")] * bool(self.branch)):
            lock.unlink(missing_ok=True)

    def merge(self, commit: str, message: str, *options: str) -> list[str]:
        """The files in conflict, which stay as git leaves them."""
        try:
            git(self.path, "merge", "--no-edit", "-m", message, *options, commit)
        except GitError:
            if not (conflicts := git(self.path, "diff", "--name-only", "-z", "--diff-filter=U").split("\0")[:-1]):
                raise
            return conflicts
        return []

    def uncommitted(self) -> list[str]:
        excluded = (f"--exclude={name}" for name in CLUTTER)
        changed = git(self.path, "diff", "--name-only", "--no-renames", "-z", "HEAD")
        new = git(self.path, "ls-files", "-z", "--others", "--exclude-standard", *excluded)
        return (changed + new).split("\0")[:-1]

    def keep(self, task_id: str, landed: str) -> str | None:
        """Put all work that has not landed under a ref, uncommitted work included, and name that ref."""
        tips = [tip_of(self.project, f"refs/heads/{self.branch}")]
        tree = None
        if self.exists and (head := ask_git(str(self.path), "rev-parse", "--verify", "HEAD")):
            self.unlock()
            tips.append(head.strip())
            if self.uncommitted():
                git(
                    self.path,
                    "add",
                    "--all",
                    "--ignore-errors",
                    "--",
                    ".",
                    *(f":(exclude,glob)**/{name}/**" for name in CLUTTER),
                )
                tree = git(self.path, "write-tree")
        parents = list(dict.fromkeys(filter(None, tips)))
        if not tree and all(contains(self.project, landed, parent) for parent in parents):
            return None
        root, commit = self.project.root, parents[0]
        if tree or len(parents) > 1:
            lineage = (flag for parent in parents for flag in ("-p", parent))
            commit = git(
                root, "commit-tree", *lineage, "-m", f"Unfinished work on {task_id}", tree or f"{parents[-1]}^{{tree}}"
            )
        ref = f"{KEPT_REFS}/{task_id}/{commit[:8]}"
        Path(self.project.git_dir or "", f"{ref}.lock").unlink(missing_ok=True)
        git(root, "update-ref", ref, commit)
        return ref

    def _administration(self) -> list[Path]:
        """Git's own folder for it. `git worktree prune` would also take those of the user's unmounted worktrees."""
        folders = Path(self.project.git_dir or "", "worktrees").glob("*")
        return [
            folder
            for folder in folders
            if (folder / (read_text(str(folder / "gitdir")) or "").strip()).resolve() == self.path / ".git"
        ]


@cache
def _identity(folder: str) -> dict[str, str]:
    """For where git has no name to commit under."""
    if ask_git(folder, "var", "GIT_COMMITTER_IDENT"):
        return {}
    return {f"GIT_{who}_{what}": "handrail" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
