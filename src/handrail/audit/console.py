"""Run a document's console blocks in one shell, and compare what they print with what it shows."""

import difflib
import os
import re
import shlex
import sys
from collections.abc import Iterator

from handrail.audit.flaws import Flaw
from handrail.gates.folders import scratch_folder
from handrail.gates.process import run_program
from handrail.gates.snippets import Snippet
from handrail.gates.workspace import Workspace
from handrail.model.context import Context
from handrail.text.credentials import mask
from handrail.text.units import duration
from handrail.text.wording import printable

_ANYTHING = ("...", "…")
_DIFF_LINES = 30


def run_session(commands: list[Snippet], place: Workspace, context: Context) -> Iterator[Flaw]:
    timeout = context.policy.audit.timeout
    mark = f"handrail-{os.urandom(8).hex()}"
    # `(exit $s)` hands each command's status on to the next, for an `echo $?`.
    steps = (
        f"eval {shlex.quote(command.text)}\n__status=$?; printf '\\n{mark} %s\\n' $__status; (exit $__status) && :\n"
        for command in commands
    )
    with scratch_folder(context.env) as home:
        (home / "session.sh").write_text("".join(steps), encoding="utf-8")
        (home / ".gitconfig").write_text(f"[include]\npath = {context.env.home}/.gitconfig\n", encoding="utf-8")
        elsewhere = ("XDG_", *(host.config_variable for host in context.hosts()))  # these lead to the real home
        env = {name: value for name, value in place.env.items() if not name.startswith(elsewhere)}
        env |= {"HOME": str(home), "NO_COLOR": "1", "PATH": f"{env['PATH']}:{os.path.dirname(sys.executable)}"}
        run = run_program(["bash", str(home / "session.sh")], place.root, env, timeout)
    *finished, rest = re.split(rf"\n{mark} (\d+)\n", run.output)
    for command, output, status in zip(commands, finished[::2], finished[1::2], strict=False):
        if flaw := _compare(command, output, int(status)):
            yield flaw
    for command in commands[len(finished) // 2 :][:1]:
        cause = f"was still running after {duration(timeout)}" if run.status is None else "ended the shell"
        yield _flaw(command, f"{cause}, so nothing after it was run", _lines(rest)[-10:])


def _compare(command: Snippet, output: str, status: int) -> Flaw | None:
    shown, printed = _lines("\n".join(command.shown or ())), _lines(output)
    stated = re.fullmatch(r"\[exit (\d+)\]", shown[-1]) if shown else None
    shown = shown[:-1] if stated else shown
    if shown and not _matches(shown, printed):
        diff = list(difflib.unified_diff(shown, printed, lineterm="", n=1))[2:]
        return _flaw(command, "prints something else (- shown, + printed)", diff[:_DIFF_LINES])
    # A failure that is shown in full is what the document means to show.
    is_shown_in_full = bool(shown) and shown == printed
    if status != int(stated[1]) if stated else status and not is_shown_in_full:
        return _flaw(command, f"exits {status}", printed[-10:])
    return None


def _matches(shown: list[str], printed: list[str]) -> bool:
    """`...` stands for any text within a line, and alone for any number of lines."""
    reached = {0}
    for line in shown:
        if line.strip() in _ANYTHING:
            reached = set(range(min(reached, default=len(printed) + 1), len(printed) + 1))
        else:
            pattern = re.compile(".*".join(map(re.escape, re.split(r"\.\.\.|…", line))))
            reached = {at + 1 for at in reached if at < len(printed) and pattern.fullmatch(printed[at])}
    return len(printed) in reached


def _lines(text: str) -> list[str]:
    text = "\n".join(line.expandtabs().rstrip() for line in mask(text).split("\n")).strip("\n")
    return text.split("\n") if text else []


def _flaw(command: Snippet, what: str, detail: list[str]) -> Flaw:
    first_line = command.text.partition("\n")[0]
    return Flaw("output", command.file, command.line, f"`{first_line}` {what}", tuple(map(printable, detail)))
