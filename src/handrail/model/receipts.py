"""What handrail saw of a piece of work, whatever the agent said of it."""

from __future__ import annotations

from handrail.model.record import Record
from handrail.model.weakenings import Weakening
from handrail.text.units import count
from handrail.text.wording import printable, shortened

NOT_RUN = "not run"


class CheckLine(Record):
    name: str
    status: str  # passed, failed, failed before or not run
    detail: str  # its result, in words
    by: str = "handrail"  # or "agent"


class Receipt(Record):
    files: tuple[str, ...]
    checks: tuple[CheckLine, ...]
    open_tasks: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()
    discarded: tuple[str, ...] = ()
    weakened: tuple[Weakening, ...] = ()

    @property
    def is_red(self) -> bool:
        return any(check.status == "failed" for check in self.checks)

    @property
    def title(self) -> str:
        return f"{count(len(self.files), 'file')} changed"

    def lists(self) -> dict[str, tuple[str, ...]]:
        named = {"open tasks": self.open_tasks, "new dependencies": self.dependencies, "discarded": self.discarded}
        for each in self.weakened:
            label = "weakened" if each.stands else "justified" if each.is_shown else "worth a look"
            named[label] = (*named.get(label, ()), each.line)
        return {label: items for label, items in named.items() if items}

    def lines(self) -> list[str]:
        checks = (f"{check.name}: {check.detail}" for check in self.checks)
        lists = (f"{label}: {'; '.join(shortened(items, 5))}" for label, items in self.lists().items())
        return [printable(line) for line in (self.title, *checks, *lists)]
