"""A command line as one attempt at something."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from handrail.model.events import Command
from handrail.repo.files import fingerprint
from handrail.shell import purpose
from handrail.shell.outcomes import Attempt
from handrail.shell.targets import target_of


def read_attempt(line: Sequence[Command]) -> tuple[Attempt, str]:
    """The attempt, and a name for it."""
    commands = [command for command in line if not command.captured]
    working = [index for index, command in enumerate(commands) if _works(command)]
    changes = any(map(purpose.changes_something, commands))
    if not working:
        return Attempt([], changes), ""
    targets = [target_of(commands[index]) for index in working]
    last, *after = commands[working[-1] :]
    pipefail = any(command.program == "set" and "pipefail" in command.args for command in commands)
    joints = {command.then for command in (last, *after)[:-1]} | ({last.then} & {"&"})
    attempt = Attempt(
        steps=[fingerprint(repr(target)) for target in targets],
        changes=changes,
        masked=bool(joints - {"&&"} - ({"|"} if pipefail else set())),
        truncated=last.then != "|" or any(command.program not in ("tail", "tee", "cat") for command in after),
        doubtful=any(_answers(command) for command in commands if not command.piped or command is commands[-1]),
        local=purpose.calls_loopback(last),
    )
    filters = list(takewhile(lambda command: command.piped, after))
    if any(command.program not in ("tee", "cat") for command in filters):
        view = fingerprint(repr([command.argv for command in filters]))
        attempt = attempt.replace(view=view, lines=_lines_kept(filters))
    return attempt, " && ".join(map(str, targets))


def _lines_kept(filters: list[Command]) -> int:
    first = filters[0]
    if len(filters) > 1 or first.program not in ("head", "tail"):
        return 0
    count = next((int(word) for arg in first.args if (word := arg.lstrip("-n")).isdecimal()), 10)
    return count if first.program == "head" else -count


def _works(command: Command) -> bool:
    if command.program in purpose.SCAFFOLDING or purpose.only_looks(command):
        return purpose.writes_files(command) and not command.piped and not command.polled and not _answers(command)
    return not command.piped or command.program in ("xargs", "psql", "kubectl", "docker", "git")


def _answers(command: Command) -> bool:
    return purpose.only_looks(command) and command.program not in purpose.FILTERS
