"""Archivers and compressors. What an archive holds is not visible, only where it is told to go."""

from __future__ import annotations

import os

from handrail.model.events import UNKNOWN
from handrail.shell.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.process import Process


_SUFFIXES = {"gzip": ".gz", "gunzip": ".gz", "bzip2": ".bz2", "bunzip2": ".bz2", "xz": ".xz", "unxz": ".xz"}


def _tar(process: Process) -> None:
    first, *rest = process.args or [""]
    if not first.startswith("-"):  # the old style: `tar cfz out.tgz`
        names_file = "f" in first
        first = "-" + first.replace("f", "")
        if names_file:
            first += "f"  # last, so that it takes the next word
    options = Options([first, *rest], "-f -C -T -X --file --directory --exclude --strip-components --transform")
    if options.has("-c -r -u --create --append --update --delete"):
        for word in (word for word in options.values("-f --file") if word != "-"):
            process.write(word)
        for word in options.operands if options.has("--remove-files") else ():
            process.within(options.value("-C --directory")).delete(word, recursive=True)
    elif options.has("-x --extract") and not options.has("-O --to-stdout"):
        strip = options.value("--strip-components") or "0"
        members = [name.split("/", int(strip))[-1] for name in options.operands if strip.isdigit()]
        _extract(process.within(options.value("-C --directory")), members)


def _unzip(process: Process) -> None:
    options = Options(process.args[: process.args.index("-x")] if "-x" in process.args else process.args, "-d -P")
    if not options.has("-l -t -p -c -v -z -Z"):
        members = [os.path.basename(name) if options.has("-j") else name for name in options.operands[1:]]
        _extract(process.within(Options(process.args, "-d").value("-d")), members)


def _extract(process: Process, members: list[str]) -> None:
    process.disk.certain = False
    process.sweep()  # it overwrites whatever has a member's name
    for name in members or ["."]:
        known = name.replace("*", UNKNOWN)
        process.change(
            os.path.join(".", known, UNKNOWN) if process.kind(name) == "folder" else f"./{known}", through=False
        )


def _zip(process: Process) -> None:
    options = Options(process.args, "-x -i -P")
    archive, *members = options.operands or ["-"]
    if archive != "-" and not options.has("-T"):
        process.write(archive if "." in os.path.basename(archive) else f"{archive}.zip")
    for word in members if options.has("-m") else ():
        process.delete(word, recursive=True)


def _compress(process: Process) -> None:
    options, suffix = Options(process.args, "-S -T"), _SUFFIXES[process.name]
    expands = "un" in process.name or options.has("-d --decompress")
    for word in () if options.has("-c -t -l --stdout --test --list") else options.operands:
        process.write(word.removesuffix(suffix) if expands else word + suffix)
        if not options.has("-k --keep"):
            process.delete(word, recursive=options.has("-r"))


HANDLERS = {"tar": _tar, "zip": _zip, "unzip": _unzip, **dict.fromkeys(_SUFFIXES, _compress)}
