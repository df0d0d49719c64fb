"""Git as a host. Its reference-transaction hook sees every move of a branch, which `pre-commit` does not."""

from __future__ import annotations

import os

from handrail.repo.files import read_text
from handrail.repo.project import GIT_HOOK_SECTION, Project, hooks_path

EVENT = "reference-transaction"
SIGNATURE = "# Installed by handrail."
REFUSED = 3  # the exit status that refuses; a missing Python or package gives another


def script_path(project: Project) -> str:
    return os.path.join(project.state_dir, "git-hook")


def lone_hook_folder(project: Project) -> str:
    """It holds our hook alone, for a host that switches the repository's own off."""
    return os.path.join(project.state_dir, "hooks")


def may_have_vanished(project: Project) -> bool:
    """A look that is cheap enough for every shell call: husky's folder, for one, is absent from a new worktree."""
    if not (project.git_dir and os.path.exists(script_path(project))):
        return False
    config = read_text(os.path.join(project.git_dir, "config")) or ""
    if GIT_HOOK_SECTION in config:
        return False
    folder = os.path.expanduser(hooks_path(config)) or os.path.join(project.git_dir, "hooks")
    tops = [project.root] if os.path.isabs(folder) else project.worktrees()
    return not all(is_stub(os.path.join(top, folder, EVENT)) for top in tops)


def is_stub(path: str) -> bool:
    return SIGNATURE in (read_text(path) or "") and os.access(path, os.X_OK)
