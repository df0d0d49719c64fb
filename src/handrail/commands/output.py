"""Terminal output. Text from users and agents is never read as markup or as an escape sequence."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from handrail.changes import Change
from handrail.project import Project
from handrail.wording import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]
Directory = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, metavar="[DIR]", help="A folder in the project.")
]

console = Console(soft_wrap=True)
errors = Console(soft_wrap=True, stderr=True)

_COLOURS = {
    "ok": "green",
    "proven": "green",
    "warning": "yellow",
    "off": "dim",
    "problem": "red",
    "dead": "red",
    "pass": "green",
    "warn": "yellow",
    "ask": "yellow",
    "block": "red",
}


def say(text: str = "", label: str = "") -> None:
    console.print(Text.assemble((f"{label:<9}" if label else "", _COLOURS.get(label, "bold")), printable(text)))


def complain(text: str) -> None:
    errors.print(Text.assemble(("error: ", "red"), printable(text)))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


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
