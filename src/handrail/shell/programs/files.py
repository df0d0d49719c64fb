"""Programs that create, copy, move and delete files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from handrail.shell.options import Options
from handrail.shell.process import Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.process import Process


# program: (the options that name its output, its other options with a value)
_OUTPUT_OPTIONS = {
    "sort": ("-o --output", "-k -t -S -T"),
    "curl": ("-o --output -D --dump-header -c --cookie-jar", "-H -d -X -u -w -A -e -m -x -b -F -T --output-dir"),
    "wget": ("-O --output-document -o -a", "-P -T -t -U"),
    "iconv": ("-o --output", "-f -t"),
    "openssl": ("-out -keyout", ""),
    "base64": ("-o --output", "-w -b"),
    "pandoc": ("-o --output", "-f -t -V -M"),
}
_COPY_OPTIONS = "-t --target-directory -S --suffix"
_RSYNC_OPTIONS = (
    "--exclude --include --filter -f -e --rsh --exclude-from --include-from --files-from --chmod --link-dest"
)


def _tee(process: Process) -> Stream:
    options = Options(process.args)
    for word in options.operands:
        process.write(word, process.stdin.literal, append=options.has("-a --append"))
    return process.stdin


def _remove(process: Process) -> None:
    options = Options(process.args, "-n -s" if process.name == "shred" else "")
    recursive = options.has("-r -R --recursive") or process.name in ("trash", "rimraf")
    for word in options.operands:
        process.delete(word, recursive=recursive, moved=process.name == "trash")
        if word and not process.path(word):
            process.sweep()


def _touch(process: Process) -> None:
    options = Options(process.args, "-d -r -t --date --reference")
    for word in options.operands:
        if not process.kind(word) and not options.has("-c --no-create"):
            process.write(word, "")


def _mkdir(process: Process) -> None:
    for path in filter(None, map(process.path, Options(process.args, "-m --mode").operands)):
        process.disk.make_folder(path)


def _truncate(process: Process) -> None:
    for word in Options(process.args, "-s -r --size --reference").operands:
        process.write(word)


def _chmod(process: Process) -> None:
    mode, *words = [arg for arg in process.args if not re.fullmatch(r"-[Rvcf]+|--.*", arg)] or [""]
    if not re.fullmatch(r"[ugoa]*\+\w+|0?[57]\d\d", mode):  # only a loss of rights can switch something off
        for word in words:
            process.change(word, kind="chmod", tree=process.kind(word) == "folder" and "-R" in process.args)


def _dd(process: Process) -> None:
    for arg in process.args:
        if arg.startswith("of="):
            process.write(
                arg[3:], *([] if any(arg.startswith("if=") for arg in process.args) else [process.stdin.literal])
            )


def _placements(process: Process, options: Options) -> Iterator[tuple[str, str]]:
    """Each source with the path that it ends up at."""
    sources, folder = list(options.operands), options.value("-t --target-directory")
    if folder is None:
        if process.name == "ln" and len(sources) == 1:
            sources.append(".")
        if len(sources) < 2:
            return
        target = sources.pop()
        itself = options.has("-T --no-target-directory") or (
            process.name == "ln" and options.has("-n -h") and os.path.islink(process.path(target) or "")
        )
        if itself or not (target.endswith("/") or len(sources) > 1 or process.kind(target) == "folder"):
            yield sources[0], target
            return
        folder = target
    for source in sources:
        yield (
            source,
            os.path.join(
                folder, source.lstrip("/") if options.has("--parents") else os.path.basename(source.rstrip("/"))
            ),
        )


def _copy(process: Process) -> None:
    name = process.name
    with_value = _COPY_OPTIONS
    if name == "install":
        with_value += " -m -o -g --mode --owner --group"
    options = Options(process.args, with_value)
    if name == "install" and options.has("-d --directory"):
        return
    for source, target in list(_placements(process, options)):
        keeps_existing = not options.has("-f --force") if name == "ln" else options.has("-n --no-clobber")
        if keeps_existing and process.kind(target) == "file":
            continue
        if name == "ln":
            process.change(target, through=False)
        elif name == "mv" or process.kind(source) != "folder" or options.has("-r -R -a --recursive --archive"):
            process.copy(source, target, through=name == "cp" and not options.has("--remove-destination"))
        if name == "mv":
            process.delete(source.rstrip("/") or source, recursive=True, moved=target != os.devnull)


def _rsync(process: Process) -> None:
    from fnmatch import fnmatchcase

    options = Options(process.args, _RSYNC_OPTIONS)
    *sources, target = options.operands or [""]
    undecidable = "--include --filter -f --exclude-from --include-from --files-from --ignore-existing"
    deletes = any(name.startswith("--del") for name, _ in options.given)
    if options.has("-n --dry-run --list-only") or ":" in target.partition("/")[0]:
        return
    if deletes and (options.has(undecidable) or not all(map(process.kind, sources))):
        process.sweep(target)
    if options.has(undecidable):
        return

    def excluded(name: str) -> bool:
        globs = (glob.strip("/") for glob in options.values("--exclude"))
        return any(fnmatchcase(name, glob) or fnmatchcase(os.path.basename(name), glob) for glob in globs)

    for source in sources:
        is_folder = process.kind(source) == "folder"
        nested = not source.endswith("/") and (is_folder or target.endswith("/") or process.kind(target) == "folder")
        destination = os.path.join(target, os.path.basename(source)) if nested else target
        if is_folder and deletes:
            for name, _ in list(process.disk.walk(process.path(destination) or "", lambda name: not excluded(name))):
                if not excluded(name) and not process.kind(os.path.join(source, name)):
                    process.delete(os.path.join(destination, name))
            if process.disk.entries_left <= 0:
                process.sweep(destination)
        if not (nested and excluded(os.path.basename(source))):
            process.copy(source, destination, through=False, skip=excluded)
            if options.has("--remove-source-files"):
                process.delete(source, recursive=True, moved=True)


def _output_option(process: Process) -> Stream:
    naming, others = _OUTPUT_OPTIONS[process.name]
    options = Options(process.args, f"{naming} {others}")
    process = process.within(options.value("--output-dir -P"))
    words = [word for word in options.values(naming) if word != "-"]
    if (
        options.has("-O --remote-name")
        if process.name == "curl"
        else process.name == "wget" and not options.has(naming)
    ):
        words += [os.path.basename(url.partition("?")[0]) for url in options.operands if url.count("/") > 2]
    for word in words:
        process.write(word)
    # Order makes no difference to a list of files, though it does to content.
    return Stream(compute=process.stdin.text) if process.name == "sort" and not options.operands else Stream()


def _uniq(process: Process) -> Stream:
    for word in Options(process.args, "-f -s -w").operands[1:2]:
        process.write(word)
    return Stream() if process.args else Stream(compute=process.stdin.text)


def _split(process: Process) -> None:
    for prefix in Options(process.args, "-l -b -n -a -C").operands[1:2]:
        process.write(f"{prefix}aa")


def _sqlite(process: Process) -> None:
    database, *statements = Options(process.args, "-cmd -separator -init").operands or [""]
    changes = re.search(
        r"(?im)(?:^|;)\s*(?:insert|update|delete|drop|create|alter|replace)\s",
        "\n".join((*statements, process.stdin.literal)),
    )
    if changes and database != ":memory:":
        process.rewrite(database)


HANDLERS = {
    **dict.fromkeys(("tee", "sponge"), _tee),
    **dict.fromkeys("rm unlink shred trash rimraf".split(), _remove),
    **dict.fromkeys("cp mv install ln".split(), _copy),
    **dict.fromkeys(_OUTPUT_OPTIONS, _output_option),
    "touch": _touch,
    "mkdir": _mkdir,
    "truncate": _truncate,
    "chmod": _chmod,
    "dd": _dd,
    "rsync": _rsync,
    "uniq": _uniq,
    "split": _split,
    "sqlite3": _sqlite,
}
