"""Every command that a line runs, wherever it runs: also in a container, over ssh, or as a project's script."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator

from handrail.model.events import Command
from handrail.model.record import Record
from handrail.model.views import Files
from handrail.shell.wrappers import is_assignment, program_name

_CONTAINERS = ("exec run", 1, "container")
# The verbs after which a command follows, how many operands stand before that, and where it runs.
_CARRIERS = {
    **dict.fromkeys("docker podman nerdctl docker-compose podman-compose".split(), _CONTAINERS),
    **dict.fromkeys(("kubectl", "oc"), ("exec rsh run", 1, "host")),
    **dict.fromkeys("heroku railway doppler op infisical dotenvx".split(), ("run", 0, "host")),
    **dict.fromkeys(("fly", "flyctl"), ("-C --command", 0, "host")),
    **dict.fromkeys(("aws-vault", "direnv"), ("exec", 1, "host")),
    **dict.fromkeys("python php ruby node sail ddev lando symfony npm yarn pnpm bun".split(), ("", 0, "")),
    "ssh": ("", 1, "host"),
    "su": ("-c", 0, ""),
}
_TAKE_A_LINE = ("ssh", "su", "fly", "flyctl", "heroku")
_PREFIXES = ("run", "run-script", "x", "exec", "dlx", "workspace")
_RUNNERS = "npm pnpm yarn bun make"
# A script is looked into only if its name has one of these words, so that `npm test` pays nothing.
SCRIPT_CUE = (
    _RUNNERS,
    "db database migrate migration prisma drizzle supabase reset drop wipe flush fresh nuke destroy teardown down"
    " publish unpublish",
)
_DEPTH = 3


class Run(Record):
    command: Command
    places: tuple[str, ...] = ()  # what its carriers and the line's assignments say of where it acts
    where: str = ""  # "container" or "host", if that is not here
    feeder: Command | None = None  # the command before it in a pipe


def runs_in(line: str, cwd: str, files: Files) -> list[Run]:
    """A variable that the line does not set reads as `$NAME`, since its name may be all that is known of a target."""
    names = set(re.findall(r"\$\{?([A-Za-z_]\w*)\b(?!:?[-=])", line)) - {"HOME", "PWD", "OLDPWD", "TMPDIR"}
    named = "".join(f"{name}='${name}'\n" for name in sorted(names)[:100])
    return list(_runs(f"{named}{line}", cwd, files, None, _DEPTH))


def _runs(line: str, cwd: str, files: Files, outer: Run | None, depth: int) -> Iterator[Run]:
    exported, previous = outer.places if outer else (), None
    for command in files.script(line, cwd).commands:
        if command.program in ("export", "source", "."):
            exported += (*command.wrappers, *command.args[:1])
        feeder, previous = previous if command.piped else None, command
        if outer and not command.piped and command.stdin is None:
            command, feeder = command.replace(stdin=outer.command.stdin, inputs=outer.command.inputs), outer.feeder
        run = Run(command, (*exported, *command.wrappers), outer.where if outer else "", feeder)
        yield run
        for inner, places, where in _carried(command, files) if depth else ():
            within = run.replace(places=(*run.places, *places), where=where or run.where)
            yield from _runs(inner, command.cwd, files, within, depth - 1)


def _carried(command: Command, files: Files) -> Iterator[tuple[str, tuple[str, ...], str]]:
    """Each line that it may run. Which options take a value is unknown, so there may be several guesses."""
    verbs, operands, where = _CARRIERS.get(command.program, ("", 0, ""))
    args = command.args[:200]
    start = next((index + 1 for index, arg in enumerate(args) if arg in verbs.split()), None) if verbs else 0
    if start is None or command.program not in (*_CARRIERS, "make"):
        return
    certain = possible = 0
    for index in range(start, len(args)):
        arg, before = args[index], args[index - 1] if index > start else ""
        if arg.startswith("-") or is_assignment(arg) or (arg in _PREFIXES and not where):
            continue
        if possible >= operands:
            rest = command.args[index:]
            script = _script(command, arg, files) if command.program in _RUNNERS.split() else ""
            words = shlex.join((program_name(arg), *rest[1:]))
            text = " ".join(rest) if command.program in _TAKE_A_LINE else words
            extra = shlex.join(each for each in rest[1:] if each != "--" and command.program != "make")
            places = args[:index] if where else tuple(filter(is_assignment, args))
            yield f"{script} {extra}" if script else text, places, where
        possible += 1
        certain += not (before.startswith("-") and "=" not in before and before != "--") and before != "workspace"
        if certain > operands and command.program != "make":
            break


def _script(command: Command, name: str, files: Files) -> str:
    if command.program == "make":
        recipe = re.search(rf"(?m)^{re.escape(name)}:.*\n((?:\t.*\n?)+)", files.read(f"{command.cwd}/Makefile") or "")
        return re.sub(r"(?m)^\t[@-]*|\$\(\w+\)", "", recipe[1]).replace("$$", "$").strip() if recipe else ""
    try:
        script = json.loads((files.read(f"{command.cwd}/package.json") or "").removeprefix("\ufeff"))["scripts"][name]
    except (ValueError, LookupError, TypeError):
        return ""
    return script if isinstance(script, str) else ""
