"""The way forward from a refused move, which depends on what git was in the middle of."""

import re
from pathlib import Path

from handrail.hosts.git.transaction import DETACHED, Move
from handrail.repo.files import read_text
from handrail.repo.git import Git

_FIX = "Nothing is lost. Put right what is named above"


def way_forward(move: Move, git: Git, git_dir: Path) -> str:
    def under_way(name: str) -> bool:
        return (git_dir / name).exists() or (name.endswith("_HEAD") and bool(git.commit(name)))

    def parents(commit: str | None) -> list[str]:
        return git.run("rev-parse", f"{commit}^@").split() if commit else []

    if under_way("rebase-merge") or under_way("rebase-apply/rebasing"):
        _keep_rebase_abortable(move, git, git_dir / "rebase-apply")
        onward = "continue" if under_way("rebase-merge") else "skip"  # with --apply, no patch is left to continue
        return f"{_FIX}, commit that, and run `git rebase --{onward}`. `git rebase --abort` gives up."
    is_checked_out = move.branch == DETACHED or git.ask("symbolic-ref", "-q", "HEAD") == f"refs/heads/{move.branch}\n"
    if is_checked_out:
        _keep_revert_abortable(git, git_dir)
        markers = {
            "am": "rebase-apply",
            "merge": "MERGE_HEAD",
            "cherry-pick": "CHERRY_PICK_HEAD",
            "revert": "REVERT_HEAD",
        }
        if verb := next((verb for verb, marker in markers.items() if under_way(marker)), None):
            return (
                f"{_FIX}, stage that, and run `GIT_EDITOR=true git {verb} --continue`. `git {verb} --abort` gives up."
            )
        amends = bool(move.old) and parents(move.new) == parents(move.old)
        is_fresh = move.new not in (git.ask("rev-list", "--walk-reflogs", "--all") or "")
        if is_fresh and (amends or parents(move.new)[:1] == ([move.old] if move.old else [])):
            again = f"git commit {'--amend -C' if amends else '-C'} {move.new[:12]}"
            return f"{_FIX}, stage what belongs in the commit, and run `{again}`, which keeps your message."
    new = move.new[:12]
    # A fast-forward or a checkout changes the files before it moves the branch.
    is_staged = [git.ask("diff", "--cached", "--quiet", commit, "--") for commit in (new, "HEAD")] == ["", None]
    onward = f"{_FIX} on top of `git switch --detach {new}`, commit that, and move {move.branch} there."
    if is_staged:
        onward += f" Its files are checked out already; to give up, `git read-tree -m -u {new} HEAD` takes them out."
    if autostash := git.commit("MERGE_AUTOSTASH"):  # nothing else leads to it, and the next merge would replace it
        git.ask("stash", "store", "-m", "autostash", autostash)
        onward += (
            f" The uncommitted changes are in the stash list: `git stash apply {autostash[:12]}` brings them back."
        )
    return onward


def _keep_rebase_abortable(move: Move, git: Git, state: Path) -> None:
    """`rebase --apply` saves these only when a patch fails, and can neither go on nor abort without them."""
    if (state / "rebasing").exists() and not (state / "head-name").exists() and move.old:
        onto = git.ask("merge-base", move.old, move.new) or move.old
        saved = {
            "head-name": f"refs/heads/{move.branch}",
            "orig-head": move.old,
            "onto": onto,
            "original-commit": move.old,
        }
        for name, text in saved.items():
            (state / name).write_text(f"{text.strip()}\n")


def _keep_revert_abortable(git: Git, git_dir: Path) -> None:
    """Likewise, git notes a revert only when it meets a conflict."""
    reverted = re.search(r"(?m)^This reverts commit ([0-9a-f]+)", read_text(str(git_dir / "MERGE_MSG")) or "")
    if reverted and not git.ask("rev-parse", "-q", "--verify", "CHERRY_PICK_HEAD"):
        git.ask("update-ref", "REVERT_HEAD", reverted[1])
