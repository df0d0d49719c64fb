"""`handrail receipt`"""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

import typer

from handrail.commands.check import fork_point, read_range
from handrail.commands.gate import run_gates
from handrail.commands.options import AsJson, open_context
from handrail.commands.output import print_json, say
from handrail.gates.baseline import Baseline
from handrail.gates.tree import Tree
from handrail.model.context import Context
from handrail.model.events import Origin
from handrail.model.receipts import Receipt
from handrail.model.record import Record
from handrail.model.verdicts import UserError
from handrail.service.journal import StoredJournal
from handrail.service.receipts import range_receipt, session_receipt
from handrail.service.views import disk_views
from handrail.snapshots.calls import latest_session
from handrail.text.wording import printable


def receipt(
    span: Annotated[
        str | None, typer.Argument(metavar="[BASE..HEAD]", help="These commits, and not the latest session.")
    ] = None,
    as_json: AsJson = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, as for a pull request.")] = False,
) -> None:
    """Show what changed and what was checked, from what handrail saw."""
    if as_json and markdown:
        raise UserError("--json and --markdown do not go together.")
    context = open_context()
    made = _of_latest_session(context) if span is None else _of_range(context, span)
    if as_json:
        print_json({"ok": not made.is_red} | {name: _masked(getattr(made, name)) for name in Receipt._fields})
    elif markdown:
        print("\n".join(_markdown(made)))
    else:
        for number, line in enumerate(made.lines()):
            say(f"  {line}" if number else line)


def _of_latest_session(context: Context) -> Receipt:
    session = latest_session(context.project.state_dir)
    if session is None:
        raise UserError("no session has run here yet. For commits, name a range, such as main..HEAD.")
    with closing(StoredJournal(context)) as journal:
        return session_receipt(context, Origin(session), disk_views(context).replace(memory=journal))


def _of_range(context: Context, span: str) -> Receipt:
    base, head = read_range(context, span)
    start, tip = fork_point(context, base, head), Tree(context, head)
    names = [name for name, gate in context.policy.gate.items() if gate.when]
    results = run_gates(names, tip, Baseline((start,)), quietly=True)
    return range_receipt(start, tip, disk_views(context).replace(gates=tuple(results)))


def _masked(items: tuple[str | Record, ...]) -> list[object]:
    return [
        printable(item) if isinstance(item, str) else {name: printable(getattr(item, name)) for name in item._fields}
        for item in items
    ]


def _markdown(made: Receipt) -> Iterator[str]:
    yield from (f"### handrail: {made.title}", "", "| Check | Result |", "|---|---|")
    yield from (f"| {_escaped(check.name)} | {_escaped(check.detail)} |" for check in made.checks)
    for label, items in made.lists().items():
        yield from ("", f"**{label.capitalize()}**", "", *(f"- {_escaped(item)}" for item in items))


def _escaped(text: str) -> str:
    """So that it makes no markup, link or mention. An underscore within a word makes none."""
    text = re.sub(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@&#8203;")
