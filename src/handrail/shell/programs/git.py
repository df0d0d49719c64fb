"""What git does to the working tree, apart from following HEAD.

Which files `clean`, `stash` and `restore` touch depends on the index, so for those git is asked for a listing.
"""

from __future__ import annotations

import os

from handrail.model.events import UNKNOWN
from handrail.repo.project import ancestors
from handrail.shell.options import GIT_OPTIONS, Options
from handrail.shell.process import Stream, listing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.process import Process


_READING = "status log diff show add commit branch fetch push tag remote config blame"
_OTHERS = """bisect bundle cat-file check-ignore cherry cherry-pick clone describe for-each-ref format-patch gc help
    init ls-remote ls-tree merge merge-base notes pull range-diff rebase reflog rev-list revert shortlog show-ref
    symbolic-ref update-ref version worktree"""
_DISCARDING = ("checkout", "restore", "switch", "reset", "clean", "rm")


def _git(process: Process) -> Stream | None:
    options = Options(process.args, GIT_OPTIONS, in_order=True)
    for folder in options.values("-C"):
        process = process.within(folder)
    name, *args = options.operands or [""]
    process.disk.certain &= name in _READING.split() or name in _SUBCOMMANDS
    asks_for_help = "-h" in (args[: args.index("--")] if "--" in args else args) and name != "grep"
    if asks_for_help:
        return None
    if options.has("--git-dir --work-tree") or UNKNOWN in process.cwd:
        if name in _DISCARDING:  # it may be this repository after all
            process.sweep()
        return None
    process = process.replace(name=name, args=args)
    if name and name not in (*_READING.split(), *_OTHERS.split(), *_SUBCOMMANDS):  # such as an alias
        process.sweep()
    if name not in ("status", "log", "diff", "show"):
        from handrail.shell.programs.git_effects import note_effects

        note_effects(process, _root(process) or process.cwd)
    return _SUBCOMMANDS[name](process) if name in _SUBCOMMANDS else None


def _root(process: Process) -> str | None:
    return next((folder for folder in ancestors(process.cwd) if os.path.exists(os.path.join(folder, ".git"))), None)


def _ask(process: Process, command: str, *args: str) -> list[str]:
    process.disk.entries_left -= 1000
    known = process.disk.entries_left > 0 and UNKNOWN not in "".join(args)
    if not known and process.name in _DISCARDING:
        process.sweep()
    return process.disk.git_paths(process.cwd, command, *args) if known else []


def _differing(process: Process, revisions: list[str], paths: list[str]) -> list[str]:
    """The absolute paths of the files that differ from a revision, or else from the index."""
    if any(revision.startswith("-") for revision in revisions):
        return []
    names = _ask(
        process, "diff", "--name-only", "--no-renames", "--no-relative", "--no-ext-diff", *revisions, "--", *paths
    )
    return [os.path.join(_root(process) or process.cwd, name) for name in names]


def _rev_parse(process: Process) -> Stream | None:
    root = _root(process)
    answers = {"--show-toplevel": root, "--git-dir": f"{root}/.git", "--git-path hooks": f"{root}/.git/hooks"}
    answer = answers.get(" ".join(process.args))
    return Stream(f"{answer}\n") if root and answer else None


def _ls_files(process: Process) -> Stream:
    options = Options(process.args)
    known = [
        name for name, _ in options.given if name in ("-o", "-m", "-i", "-c", "--others", "--exclude-standard", "-z")
    ]
    if len(known) < len(options.given):
        return Stream()
    return listing(lambda: _ask(process, "ls-files", *known, "--", *options.operands))


def _grep(process: Process) -> Stream:
    options = Options(process.args, "-e")
    flags = [name for name, _ in options.given]
    if "-l" not in flags or not set(flags) <= {"-l", "-i", "-w", "-E", "-F", "-z"} or not options.operands:
        return Stream()
    return listing(lambda: _ask(process, "grep", *flags, "-e", options.operands[0], "--", *options.operands[1:]))


def _rm(process: Process) -> None:
    options = Options(process.args)
    for word in () if options.has("--cached -n --dry-run") else options.operands:
        by_pattern = "*" in word or process.kind(word) == "folder"
        for name in _ask(process, "ls-files", "--", word) if by_pattern else [word]:
            process.delete(name)
    if options.has("-f --force") and not options.has("-n --dry-run"):
        _replace_index(process, options.operands)


def _mv(process: Process) -> None:
    options = Options(process.args)
    if not options.has("-n --dry-run"):
        process.spawn(["mv", "--", *options.operands], process.cwd)


def _clean(process: Process) -> None:
    """Git's own dry run says what goes: a folder stays if it holds something that is ignored."""
    options = Options(process.args, "-e --exclude")
    if options.has("-f --force") and not options.has("-n --dry-run"):
        flags = [name for name, _ in options.given if name in ("-d", "-x", "-X", "-f", "--force")]
        flags += [f"--exclude={pattern}" for pattern in options.values("-e --exclude")]
        if UNKNOWN in "".join((*flags, *options.operands)):
            return process.sweep()
        for name in process.disk.git_would_clean(process.cwd, *flags, "--", *options.operands):
            process.delete(name, recursive=True)
    return None


def _stash(process: Process) -> None:
    options = Options(process.args, "-m --message")
    verb, *paths = ["push", *options.operands] if options.separator == 0 else options.operands or ["push"]
    if verb in ("push", "save"):
        paths = (paths if verb == "push" else []) or [":/"]
        names = _differing(process, ["HEAD"], paths)
        if options.has("-a --all -u --include-untracked"):
            which = [] if options.has("-a --all") else ["--exclude-standard"]
            names += _ask(process, "ls-files", "--others", "--directory", *which, "--", *paths)
        for name in names:
            process.delete(name, recursive=True, kind="shelve")


def _discard(process: Process) -> None:
    """`checkout`, `restore`, `switch` and `reset`, where they overwrite the working tree or the index."""
    options = Options(process.args, "-b -B -c -C -s --source --orphan")
    revisions, paths = options.values("-s --source"), options.operands
    target = "".join(paths[:1]) or "HEAD"
    for branch in options.values("-B -C --force-create"):
        process.effect("ref", f"refs/heads/{branch}", target)
    if process.name == "restore":
        if options.has("-S --staged"):
            _replace_index(process, paths)
            revisions = revisions or ["HEAD"]
            if not options.has("-W --worktree"):
                paths = []
    elif options.has("--hard -f --force --discard-changes") and not _names_files(process, options):
        process.effect("hard", "HEAD" if process.name == "reset" else "", target)
        revisions, paths = ["HEAD"], [":/"]
    elif process.name == "checkout" and not options.has("-b -B --orphan --ours --theirs"):
        revisions, paths = _revisions_and_paths(process, options)
        if revisions and paths:
            _replace_index(process, paths)
    else:
        if process.name == "reset" and not options.has("--soft --keep -p --patch"):
            _replace_index(process, _revisions_and_paths(process, options)[1])
        paths = []
        if any(name.startswith(("--ha", "--me")) for name, _ in options.given):  # `--merge`, or either cut short
            process.sweep()
    process.disk.certain &= bool(paths)
    _overwrite(process, revisions, paths)


def _names_files(process: Process, options: Options) -> bool:
    return process.name == "checkout" and bool(_revisions_and_paths(process, options)[1])


def _revisions_and_paths(process: Process, options: Options) -> tuple[list[str], list[str]]:
    words, split = options.operands, options.separator
    if split is None:  # a first word that names no file is a revision
        split = 0 if words and (process.kind(words[0]) or words[0].startswith(":") or "*" in words[0]) else 1
    return words[:split], words[split:]


def _replace_index(process: Process, words: list[str]) -> None:
    from handrail.shell.programs.git_effects import pathspecs

    for path in pathspecs(process, words, _root(process) or process.cwd):
        process.effect("index", path)


def _overwrite(process: Process, revisions: list[str], paths: list[str]) -> None:
    for path in _differing(process, revisions, paths) if paths else ():
        process.change(path, kind="checkout", through=False)


def _checkout_index(process: Process) -> None:
    options = Options(process.args, "--prefix")
    if options.has("-f --force") and not options.has("--prefix --temp"):
        _overwrite(process, [], ["."] if options.has("-a --all") else options.operands)


def _read_tree(process: Process) -> None:
    options = Options(process.args)
    process.disk.certain = False
    if options.has("--reset") and options.has("-u"):
        process.effect("hard", "", "".join(options.operands[:1]))
        _overwrite(process, ["HEAD"], [":/"])


def _diff(process: Process) -> Stream:
    _output(process)
    options = Options(process.args)
    if {name for name, _ in options.given} != {"--name-only"} | ({"-z"} if options.has("-z") else set()):
        return Stream()
    return listing(lambda: _ask(process, "diff", "--name-only", "--no-ext-diff", *options.operands))


def _apply(process: Process) -> None:
    from handrail.shell.programs.editors import apply_diff

    options = Options(process.args, "-p --directory")
    if not options.has("--check --stat --numstat --summary --cached"):
        if options.has("-R --reverse") and process.stdin.literal == UNKNOWN and options.operands in ([], ["-"]):
            _overwrite(process, [], [":/"])  # as in `git diff | git apply -R`
        elif options.has("-R --reverse"):
            process.sweep()
        apply_diff(process.within(_root(process)).within(options.value("--directory")), options.value("-p") or "1")


def _output(process: Process) -> None:
    naming = "--output -o" if process.name == "archive" else "--output"
    for word in Options(process.args, naming).values(naming):
        process.write(word)


_SUBCOMMANDS = {
    "rev-parse": _rev_parse,
    "ls-files": _ls_files,
    "grep": _grep,
    "rm": _rm,
    "mv": _mv,
    "clean": _clean,
    "stash": _stash,
    "apply": _apply,
    **dict.fromkeys(("checkout", "restore", "switch", "reset"), _discard),
    "checkout-index": _checkout_index,
    "read-tree": _read_tree,
    "diff": _diff,
    **dict.fromkeys(("archive", "log", "show"), _output),
}
HANDLERS = {"git": _git}
