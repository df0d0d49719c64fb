"""What a command asks the project to provide: a script, make targets, or a script of package.json."""

from __future__ import annotations

import os
import re

from handrail.model.events import Command
from handrail.model.record import Record
from handrail.shell.options import Options
from handrail.shell.wrappers import SHELLS, is_assignment

# interpreter: the options that take a value, and those after which no script follows
_INTERPRETERS = {
    **dict.fromkeys(SHELLS, ("-o -O --rcfile", "-c -s")),
    **dict.fromkeys(("source", "."), ("", "")),
    "python": ("-m -c -W -X", "-m -c"),
    **dict.fromkeys(
        ("node", "tsx", "ts-node"),
        ("-r --require --import --loader -e --eval -p --print --env-file --run", "-e --eval -p --print --test --run"),
    ),
    **dict.fromkeys(("ruby", "perl", "php"), ("-e -E -I -r -d", "-e -E -r")),
}
_PACKAGE_OPTIONS = "--prefix -C --dir --cwd -w --workspace -F --filter"
# pnpm and yarn take any other word for a script, or for a dependency's program.
_OWN_COMMANDS = (
    "add approve-builds audit autoclean bin cache config constraints create dedupe deploy dlx doctor env exec explain"
    " fetch global help i import info init install licenses link list ln login logout ls node npm outdated owner pack"
    " patch patch-commit plugin prune publish rebuild remove rm root search self-update set setup store tag uninstall"
    " unlink unplug up update upgrade upgrade-interactive version versions view why workspace workspaces"
)


class Entrypoint(Record):
    kind: str  # script, make or package
    names: tuple[str, ...]  # make may have several, or none for its default
    folder: str
    file: str | None = None  # a makefile that is named outright
    anywhere: bool = False  # it is meant for one of the workspace's packages
    may_be_program: bool = False  # and not a script

    @property
    def path(self) -> str:
        return os.path.normpath(os.path.join(self.folder, *self.names[:1]))


def entrypoint(command: Command) -> Entrypoint | None:
    if command.program in ("make", "gmake"):
        options = Options(command.args, "-C --directory -f --file --makefile -I -o -W", attached="-j -l")
        folder = os.path.normpath(os.path.join(command.cwd, *options.values("-C --directory")))
        targets = tuple(word for word in options.operands if not is_assignment(word) and not word.isdigit())
        file = options.value("-f --file --makefile")
        return (
            None
            if options.has("-v --version -h --help")
            else Entrypoint("make", targets, folder, file and os.path.join(folder, file))
        )
    if command.program in ("npm", "pnpm", "yarn", "bun"):
        return _package_script(command)
    if command.program in _INTERPRETERS:
        valued, inline = _INTERPRETERS[command.program]
        options = Options(command.args, valued, in_order=True)
        script = None if options.has(inline) else next(iter(options.operands), None)
        return Entrypoint("script", (script,), command.cwd) if script and script != "-" else None
    is_script = "/" in command.argv[0] or (command.wrappers and command.argv[0].endswith(".py"))
    return Entrypoint("script", command.argv[:1], command.cwd) if is_script else None


def makefile_in(folder: str) -> str | None:
    paths = (os.path.join(folder, name) for name in ("GNUmakefile", "makefile", "Makefile"))
    return next(filter(os.path.isfile, paths), None)


def _package_script(command: Command) -> Entrypoint | None:
    with_value = _PACKAGE_OPTIONS
    if command.program != "npm":
        with_value = with_value.replace("-w ", "")
    options = Options(command.args, with_value)
    verb, name, *_ = (*options.operands[: options.separator], "", "")
    is_lax = command.program in ("pnpm", "yarn")
    if verb not in ("run", "run-script"):
        is_script = (
            verb not in _OWN_COMMANDS.split() if is_lax else command.program == "npm" and verb in ("test", "start")
        )
        name = verb if is_script and re.fullmatch(r"[a-z][\w:-]*", verb) else ""
    if not name or options.has("--if-present"):
        return None
    folder = os.path.normpath(os.path.join(command.cwd, *options.values("--prefix -C --dir --cwd")))
    if command.program == "bun" and name.endswith((".ts", ".js")):
        return Entrypoint("script", (name,), folder)
    anywhere = options.has("-w --workspace --workspaces -F --filter -r --recursive")
    return Entrypoint("package", (name,), folder, anywhere=anywhere, may_be_program=is_lax)
