"""Terminal output. Text from users and agents is never read as markup or as an escape sequence."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn
from rich.text import Text

from handrail.model.codec import as_plain
from handrail.model.verdicts import UserError
from handrail.repo.changes import Change
from handrail.repo.project import Project
from handrail.text.wording import printable

console = Console(soft_wrap=True)
errors = Console(soft_wrap=True, stderr=True)

_BAR_BYTES, _QUIET_BYTES = 100_000, 5_000_000
_COLOURS = {
    **dict.fromkeys(("ok", "proven", "pass", "verified"), "green"),
    **dict.fromkeys(
        ("warning", "warn", "ask", "unproven", "undecided", "stale", "blocked", "rejected", "waiting", "stopped"),
        "yellow",
    ),
    **dict.fromkeys(
        ("problem", "error", "unverified", "dead", "block", "red", "broken", "cannot fail", "failed", "refuted"), "red"
    ),
    "off": "dim",
}


def say(text: str = "", label: str = "") -> None:
    gap = " " * max(9 - len(label), 1) if label else ""
    console.print(Text.assemble(label_text(label), gap, printable(text)))


def say_plainly(text: str, label: str) -> None:
    """Like `say`, and many times faster, for long listings."""
    if label != " " and console.is_terminal:
        say(text, label)
    else:
        print(f"{printable(label):<8} {printable(text)}".encode(console.encoding, "replace").decode(console.encoding))


def label_text(label: str) -> Text:
    return Text(label, _COLOURS.get(label, "bold"))


def show_output(lines: Iterable[str]) -> None:
    for line in lines:
        say(f"  | {line}", " ")


def show_ruling(guard: str, verdict: str, message: str) -> None:
    say(guard, verdict)
    for line in message.splitlines():
        if not line.endswith(f"[handrail: {guard}]"):
            say(line.removeprefix("GUARDRAIL: "), " ")


@contextmanager
def working(what: str) -> Iterator[Callable[[str], None]]:
    """Show that long work goes on, and give a way to name its steps. Without a terminal, each step is a line."""
    with errors.status(Text(printable(what))) as status:

        def progress(step: str) -> None:
            text = Text(printable(f"{what}: {step}"))
            status.update(text) if errors.is_terminal else errors.print(text)

        yield progress


@contextmanager
def reading(what: str, size: int) -> Iterator[Callable[[int], None]]:
    """A bar for `size` bytes, and a way to advance it. Without a terminal, each tenth of a long input is a line."""
    done, step = 0, max(size // 10, _QUIET_BYTES)
    columns = (what, BarColumn(), DownloadColumn(), TimeRemainingColumn())
    is_shared = console.is_terminal  # then what is printed meanwhile must go above the bar
    with Progress(
        *columns, console=errors, transient=True, disable=not errors.is_terminal, redirect_stdout=is_shared
    ) as bar:
        task = bar.add_task(what, total=size)

        def advance(amount: int) -> None:
            nonlocal done
            before, done = done, done + amount
            if done // _BAR_BYTES > before // _BAR_BYTES:
                bar.update(task, completed=done)
            if done // step > before // step and not errors.is_terminal:
                errors.print(f"{what}: {min(done * 100 // size, 100)}%")

        yield advance


def pick(given: Iterable[str], known: list[str], kind: str) -> list[str]:
    """The names that the user means. `tests` will do for `gate.tests`."""
    picked = []
    for name in given:
        meant = [each for each in known if name in (each, each.partition(".")[2])]
        if not meant:
            raise UserError(f"there is no {kind} {name!r}; the choices are {', '.join(known)}.")
        picked += meant
    return picked


def complain(text: str) -> None:
    errors.print(Text.assemble(("error: ", "red"), printable(text)))


@cache  # so that each is said once
def warn(text: str) -> None:
    errors.print(Text.assemble(("warning: ", "yellow"), printable(text)))


def print_json(value: object) -> None:
    print(json.dumps(as_plain(value), indent=2))


def carry_out(changes: Iterable[Change], project: Project, *, dry_run: bool) -> bool:
    """Apply and list the changes. True if the user's files were among them."""
    planned = list(changes)
    for change in planned:
        verb = "remove" if change.text is None else "update" if change.path.exists() else "create"
        if not dry_run:
            change.apply()
        if not change.private:
            name = project.display(str(change.path))
            say(f"would {verb} {name}") if dry_run else say(name, f"{verb}d")
            for note in change.notes:
                say(note, " ")
    return any(not change.private for change in planned)
