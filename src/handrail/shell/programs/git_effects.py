"""What git does to unsaved work other than by changing files: to the index, branches, stashes and its history."""

from __future__ import annotations

import os

from handrail.shell.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.process import Process


_GIVING_UP = "--abort --skip"


def note_effects(process: Process, root: str) -> None:
    """For a subcommand, in the repository whose top is `root`."""
    if process.name in _SUBCOMMANDS:
        _SUBCOMMANDS[process.name](process, root)


def pathspecs(process: Process, words: list[str], root: str) -> list[str]:
    """As absolute paths, which may hold wildcards. None stands for the whole worktree."""
    paths = (os.path.normpath(f"{root}/{word[2:]}") if word.startswith(":/") else process.path(word) for word in words)
    return list(filter(None, paths)) if words else [root]


def _add(process: Process, root: str) -> None:
    options = Options(process.args)
    if not options.has("-n --dry-run -N --intent-to-add -p --patch"):
        for path in pathspecs(process, options.operands, root):
            process.effect("add tracked" if options.has("-u --update") else "add", path)


def _commit(process: Process, root: str) -> None:
    options = Options(process.args, "-m --message -F --file -C -c --author --date --fixup --squash --trailer")
    for path in pathspecs(process, options.operands, root) if options.operands or options.has("-a --all") else ():
        process.effect("add tracked", path)
    if not options.has("--dry-run"):
        process.effect("commit")


def _combine(process: Process, root: str) -> None:
    options = Options(process.args, "-m -s -X --onto")
    if options.has(_GIVING_UP):
        process.sweep()
    elif process.name == "merge":
        for revision in options.operands:
            process.effect("share", revision)


def _push(process: Process, root: str) -> None:
    for refspec in Options(process.args, "-o --push-option").operands[1:] or ["HEAD"]:
        process.effect("share", refspec.lstrip("+").partition(":")[0])


def _branch_or_tag(process: Process, root: str) -> None:
    options = Options(process.args, "-m --message -F -u" if process.name == "tag" else "-u")
    prefix, names = "refs/tags/" if process.name == "tag" else "refs/heads/", options.operands
    is_forced = options.has("-D -M -C -f --force")
    if options.has("-d -D --delete"):
        # Unless it is forced, git itself refuses to delete a branch that is not merged.
        for name in names if (is_forced or process.name == "tag") and not options.has("-r --remotes") else ():
            process.effect("ref", prefix + name)
    elif names and process.name == "branch" and options.has("-m -M -c -C --move --copy"):
        if is_forced:
            process.effect("ref", prefix + names[-1], names[0] if names[1:] else "HEAD")
    elif names and not options.has("-l --list"):
        start = names[1] if names[1:] else "HEAD"
        process.effect("share", start)
        if is_forced:
            process.effect("ref", prefix + names[0], start)


def _update_ref(process: Process, root: str) -> None:
    options = Options(process.args, "-m")
    ref, *rest = options.operands or [""]
    if ref.startswith(("refs/heads/", "refs/tags/")):
        process.effect("ref", ref, "" if options.has("-d") else "".join(rest[:1]))
    elif ref == "refs/stash" and options.has("-d"):
        process.effect("stash", "*")


def _stash(process: Process, root: str) -> None:
    verb, *names = Options(process.args, "-m --message").operands or ["push"]
    if verb == "clear":
        process.effect("stash", "*")
    elif verb in ("drop", "apply"):
        name = names[0].removeprefix("stash@{").removesuffix("}") if names else "0"
        process.effect("stash" if verb == "drop" else "apply", name)


def _worktree(process: Process, root: str) -> None:
    options = Options(process.args)
    if options.operands[:1] == ["remove"] and options.has("-f --force"):
        for word in options.operands[1:]:
            process.effect("worktree", word)


def _forget(process: Process, root: str) -> None:
    options = Options(process.args)
    if options.has("-n --dry-run"):
        return
    if process.name == "reflog":
        is_early = any(value != "never" for value in options.values("--expire --expire-unreachable"))
        if any("stash" in word for word in options.operands[1:]) and options.operands[0] != "show":
            process.effect("stash", "*")
        elif options.operands[:1] in (["delete"], ["drop"]) or (options.operands[:1] == ["expire"] and is_early):
            process.effect("reflog")
    elif process.name == "prune" or options.value("--prune") in ("now", "all"):
        process.effect("unreachable")


_SUBCOMMANDS = {
    "add": _add,
    "commit": _commit,
    "push": _push,
    "update-ref": _update_ref,
    "stash": _stash,
    "worktree": _worktree,
    **dict.fromkeys(("merge", "rebase", "cherry-pick", "revert", "am"), _combine),
    **dict.fromkeys(("branch", "tag"), _branch_or_tag),
    **dict.fromkeys(("reflog", "gc", "prune"), _forget),
}
