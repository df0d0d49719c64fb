"""What came of the checks in a command line that the agent has run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from handrail.model.checks import OwnRun
from handrail.model.events import Command, Outcome
from handrail.repo.files import is_within
from handrail.shell import purpose
from handrail.shell.checks import check_of
from handrail.text.credentials import storable
from handrail.text.summaries import Summary

_COUNTED_FAILURES = ("(fail)", r"\(fail\)", "FAIL", "--- FAIL", "FAILED", "not ok", "error TS")
_LEAVE_FILES = ("add", "commit", "push", "tag")  # of git's commands
_MENDING = ("--fix", "--write", "-w", "format", "fmt")


def own_runs(line: Sequence[Command], outcome: Outcome, worktree: str, now: float) -> Iterator[OwnRun]:
    """Only those whose result is known."""
    commands = [command for command in line if not command.captured]
    checks = {at: check for at, check in enumerate(map(check_of, commands)) if check}
    if outcome.running or not checks:
        return
    summary = Summary(outcome.output)
    working = [at for at, command in enumerate(commands) if at in checks or _works(command)]
    for at, check in checks.items():
        command, later = commands[at], commands[at + 1 :]
        survives = _status_survives(commands, at)
        if survives and outcome.ok:
            is_red, is_known = False, summary.is_green(check.kind) or not summary.did_not_run()
        else:
            has_failed = summary.was_stopped() or (survives and outcome.ok is False) or _counts_failures(later, outcome)
            is_red = summary.is_red(check.kind) or (working == [at] and has_failed and not summary.did_not_run())
            is_known = is_red or (summary.is_green(check.kind) and not has_failed and _shows_the_end(command, later))
        is_formatter = not set(command.args).isdisjoint(_MENDING) and "--check" not in command.args
        is_formatter |= command.program == "gofmt"  # it exits 0 whatever it finds
        if is_known and (is_red or not is_formatter):
            edits = (each for number, each in enumerate(later, at + 1) if number not in checks and _edits(each))
            # A host may give the folder that the line ended in, from which its `cd ..` leads above the project.
            is_of_worktree = (is_within(command.cwd, worktree) or is_within(worktree, command.cwd)) and not any(edits)
            yield OwnRun(
                check.kind,
                storable(" ".join(command.argv)),
                "failed" if is_red else "passed",
                check.is_whole and command.cwd == worktree,
                now if is_of_worktree else 0,
                tuple(map(storable, summary.failed_tests()[:10])) if is_red and check.kind == "tests" else (),
                is_hidden=is_red and outcome.ok is not False,
            )


def _status_survives(commands: list[Command], at: int) -> bool:
    pipefail = any(command.program == "set" and "pipefail" in command.args for command in commands[:at])
    joints = {command.then for command in commands[at:-1]} | ({commands[-1].then} & {"&"})
    may_answer = any(command.piped and command.program not in purpose.FILTERS for command in commands[at + 1 :])
    return joints <= ({"&&", "|"} if pipefail and not may_answer else {"&&"})


def _shows_the_end(command: Command, later: list[Command]) -> bool:
    """After `head` or a `grep` for passes, a failure may have been left out."""
    filters = [each for each in later if each.piped] if command.then == "|" else []
    return all(each.program in ("tail", "tee", "cat") or "fail" in " ".join(each.args).lower() for each in filters)


def _counts_failures(later: list[Command], outcome: Outcome) -> bool:
    """As `| grep FAIL | wc -l` does."""
    count = outcome.output.strip()
    greps = (each for each in later if each.program == "grep" and not {"-v", "-i", "-ci", "-ic"} & set(each.args))
    return (
        count.isdecimal()
        and bool(count.strip("0"))
        and any(each.args[-1].lstrip("^") in _COUNTED_FAILURES for each in greps if each.args)
    )


def _works(command: Command) -> bool:
    """It may be why the line failed."""
    return not command.piped and command.program not in (*purpose.SCAFFOLDING, "export", "source", ".")


def _edits(command: Command) -> bool:
    is_recording = command.program == "git" and not set(command.args[:1]).isdisjoint(_LEAVE_FILES)
    return not command.piped and not is_recording and purpose.changes_something(command)
