"""Whether a remote's branch has done its job."""

from handrail.repo.git import Git

_TRUNKS = ("main", "master", "trunk", "develop")


def is_merged(git: Git, remote: str, branch: str) -> bool:
    """Into the default branch, there or here, whether by a merge or by a squash. That branch itself never is."""
    default = git.line("symbolic-ref", "-q", "--short", f"refs/remotes/{remote}/HEAD").removeprefix(f"{remote}/")
    tip = git.commit(f"refs/remotes/{remote}/{branch}") or git.commit(f"refs/heads/{branch}")
    if not tip or branch in (default, *_TRUNKS) or git.commit(f"refs/tags/{branch}"):
        return False
    refs = (f"refs/{place}/{name}" for name in (default, *_TRUNKS) if name for place in (f"remotes/{remote}", "heads"))
    for trunk in filter(None, map(git.commit, dict.fromkeys(refs))):
        own = git.paths("diff", "--name-only", f"{trunk}...{tip}") if git.line("merge-base", trunk, tip) else None
        if own is not None and set(own).isdisjoint(git.paths("diff", "--name-only", trunk, tip)):
            return True
    return False
