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


def _git(process: Process) -> Stream | None:
    options = Options(process.args, GIT_OPTIONS, in_order=True)
    for folder in options.values("-C"):
        process = process.within(folder)
    name, *args = options.operands or [""]
    process.disk.certain &= name in _READING.split() or name in _SUBCOMMANDS
    if name in _SUBCOMMANDS and not options.has("--git-dir --work-tree") and UNKNOWN not in process.cwd:
        return _SUBCOMMANDS[name](process.replace(name=name, args=args))
    return None


def _root(process: Process) -> str | None:
    return next((folder for folder in ancestors(process.cwd) if os.path.exists(os.path.join(folder, ".git"))), None)


def _ask(process: Process, command: str, *args: str) -> list[str]:
    process.disk.entries_left -= 1000
    known = process.disk.entries_left > 0 and UNKNOWN not in "".join(args)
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


def _mv(process: Process) -> None:
    options = Options(process.args)
    if not options.has("-n --dry-run"):
        process.spawn(["mv", "--", *options.operands], process.cwd)


def _clean(process: Process) -> None:
    options = Options(process.args, "-e --exclude")
    if options.has("-f --force") and not options.has("-n --dry-run"):
        which = ["--others"]
        if options.has("-X"):
            which += ["--ignored", "--exclude-standard"]
        elif not options.has("-x"):
            which.append("--exclude-standard")
        excludes = [f"--exclude={pattern}" for pattern in options.values("-e --exclude")]
        if excludes:
            which += excludes
        else:
            which.append("--directory")
        for name in _ask(process, "ls-files", *which, "--", *options.operands):
            process.delete(name, recursive=options.has("-d") or bool(options.operands))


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
    """`checkout`, `restore`, `switch` and `reset --hard`, where they overwrite what is in the working tree."""
    options = Options(process.args, "-b -B -c -C -s --source --orphan")
    revisions, paths = options.values("-s --source"), options.operands
    if process.name == "restore":
        if options.has("-S --staged"):
            revisions = revisions or ["HEAD"]
            if not options.has("-W --worktree"):
                paths = []
    elif options.has("--hard -f --force --discard-changes") and options.separator is None:
        revisions, paths = ["HEAD"], [":/"]
    elif process.name == "checkout" and not options.has("-b -B --orphan --ours --theirs"):
        if options.separator is not None:
            split = options.separator
        elif paths and not process.kind(paths[0]):
            split = 1  # no such file, so it names a revision
        else:
            split = 0
        revisions, paths = paths[:split], paths[split:]
    else:
        paths = []
    process.disk.certain &= bool(paths)
    for path in _differing(process, revisions, paths) if paths else ():
        process.change(path, kind="checkout", through=False)


def _apply(process: Process) -> None:
    from handrail.shell.programs.editors import apply_diff

    options = Options(process.args, "-p --directory")
    if not options.has("--check --stat --numstat --summary --cached"):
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
    **dict.fromkeys(("archive", "diff", "log", "show"), _output),
}
HANDLERS = {"git": _git}
