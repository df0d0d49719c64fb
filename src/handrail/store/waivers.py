"""A person's expiring exceptions."""

from __future__ import annotations

import os
import re

from handrail.model.context import Context
from handrail.model.record import Record
from handrail.model.settings import Pattern
from handrail.repo import patterns
from handrail.repo.project import Project
from handrail.store.documents import Document


class Waiver(Record):
    guard: str
    path: Pattern | None
    until: float
    reason: str = ""

    def validate(self) -> None:
        try:
            re.compile(self.path.regex if self.path else "")
        except re.error as error:
            raise ValueError(f"its pattern is broken: {error}") from None

    def covers(self, guard: str, path: str | None, project: Project) -> bool:
        # A waiver that has just appeared cannot vouch for itself.
        if guard != self.guard or path == project.waivers_file:
            return False
        if not self.path:
            return True
        return any(patterns.match([self.path], name, project) for name in (patterns.spellings(path) if path else ()))


class _Waivers(Record):
    waivers: tuple[Waiver, ...]


def current_waivers(context: Context) -> list[Waiver]:
    return _unexpired(_document(context).read(), context.now())


def add_waiver(context: Context, waiver: Waiver) -> None:
    _document(context).update(lambda stored: _Waivers((*_unexpired(stored, context.now()), waiver)))


def _unexpired(stored: _Waivers | None, now: float) -> list[Waiver]:
    return [waiver for waiver in stored.waivers if waiver.until > now] if stored else []


def _document(context: Context) -> Document[_Waivers]:
    return Document(*os.path.split(context.project.waivers_file), _Waivers, context.env)
