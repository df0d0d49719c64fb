"""A command line as one attempt at something, and how that attempt went."""

from __future__ import annotations

import re

from handrail.files import fingerprint
from handrail.record import Record
from handrail.shell import purpose
from handrail.shell.targets import target_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from handrail.model import Command, Outcome

_FAILURE = (
    r"(?m)^(?:FAIL(?:ED|URE)?\b|--- FAIL|ERROR\b|Traceback \(most|panic:|fatal:|E {3}|npm (?:ERR!|error)"
    r"|make.*: \*\*\*)"
    r"|^(?:[\w./()\[\]:, -]{0,80}: )?(?:fatal )?[Ee]rror(?:\[\w+\]| TS\d+)?:|^[\w.]*(?:Error|Exception): "
    r"|\b[1-9]\d* (?:failed|failing|errors?|failures?)\b"
    r"|command not found|BUILD FAIL|ELIFECYCLE|^curl: \(\d+\)|: Permission denied$"
)
_SUCCESS = r"(?m)\b\d+ pass(?:ed|ing)\b|^(?:ok|OK|PASS)\b|\b[Ss]uccess|BUILD SUCCESS|All checks passed"
_UNREACHABLE = r"(?i)connection (?:refused|reset)|(?:failed to|couldn't|could not) connect|empty reply|^$"
# What differs between two runs that fail for one reason: durations, times, addresses, line numbers, temporary names.
_NOISE = (
    r"\d[\d.]* ?(?:[mµn]?s|sec|seconds)\b|\d[\d:.TZ_-]{4,}|0x[0-9a-f]+|\b[0-9a-f]{7,}\b|(?:line |:|\(|pid )\d[\d,]*"
    r"|/tmp/\S+"
)


class Attempt(Record):
    """Plain data that is kept from before a call until after it. It holds none of the command's text."""

    steps: list[int]  # one for each command that does work
    changes: bool  # success would be progress for other attempts
    masked: bool = False  # a zero exit status may be a later command's
    truncated: bool = False  # the end of the output may be cut off
    doubtful: bool = False  # a failing status may be a grep's or a test's "no"
    local: bool = False  # it calls a server on this machine, which may still be starting

    @property
    def key(self) -> str:
        return " ".join(map(str, self.steps))

    def succeeded(self, outcome: Outcome) -> bool | None:
        if outcome.running or (self.local and not outcome.ok and re.search(_UNREACHABLE, outcome.output.strip())):
            return None
        if outcome.hides_failure:
            return False
        if outcome.ok is not None and not (self.masked if outcome.ok else self.doubtful):
            return outcome.ok
        if re.search(_FAILURE, outcome.output):
            return False
        whole = outcome.ok and outcome.output.strip() and not self.truncated
        return True if whole or re.search(_SUCCESS, outcome.output) else None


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
    return attempt, " && ".join(map(str, targets))


def error_of(outcome: Outcome) -> int:
    """The last lines identify an error, however much of what came before them was cut."""
    return fingerprint(re.sub(_NOISE, "", outcome.output.strip()[-4000:]))


def _works(command: Command) -> bool:
    if command.program in purpose.SCAFFOLDING or purpose.only_looks(command):
        return purpose.writes_files(command) and not command.piped and not command.polled and not _answers(command)
    return not command.piped or command.program in ("xargs", "psql", "kubectl", "docker", "git")


def _answers(command: Command) -> bool:
    return purpose.only_looks(command) and command.program not in purpose.FILTERS
