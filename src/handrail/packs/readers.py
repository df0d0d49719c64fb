"""What a pattern cannot tell. A reader takes a command and its match, if it has one, and gives the harms that stand."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from handrail.model.events import Call
from handrail.model.record import Record
from handrail.model.views import Views
from handrail.packs import statements
from handrail.packs.carriers import Run
from handrail.packs.rules import Match, Rule, Word, is_value, words_of
from handrail.packs.targets import is_for_tests
from handrail.shell.options import GIT_OPTIONS, Options

_MAX_BYTES = 5_000_000  # of a file of statements; of a larger one, which is a dump, nothing is read
_INCLUDES = r"(?m)^\s*(?:\\ir?|\\include|\.read|source)\s+['\"]?([^\s;'\"]+)"


class Reading(Record):
    run: Run
    rule: Rule
    match: Match | None
    call: Call
    views: Views

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.run.command.cwd, name))

    def text_of(self, name: str) -> str:
        """As the line will have left it."""
        path, files = self.path(name), self.views.files
        written = [change.new_text for change in self.call.changes if change.path == path and change.new_text]
        text = "\n".join(written) or (files.read(path) if files.size(path) < _MAX_BYTES else "") or ""
        return text.removeprefix("\ufeff")


def _fed(reading: Reading, find: Callable[[str], Iterator[tuple[str, str]]], words: list[Word]) -> Iterator[Match]:
    """From its arguments, its input and the files that it names."""
    rule, command, feeder = reading.rule, reading.run.command, reading.run.feeder
    if rule.verbs and set(rule.verbs.split()).isdisjoint(command.args):
        return
    options = Options(command.args, f"{rule.text} {rule.files}")
    loose = [word for word in words if " " in word.text and "=" not in word.text.split()[0]]
    scripts = [word for word in words if word.text.endswith(".js")]
    texts = [*options.values(rule.text), *(word.text for word in loose if not is_value(word)), command.stdin or ""]
    names = [*options.values(rule.files), *command.inputs, *(word.text for word in scripts)]
    names += (*feeder.args, *feeder.inputs) if feeder and feeder.program == "cat" else ()
    text = ";\n".join((*texts, *map(reading.text_of, names)))
    text += "".join(f";\n{reading.text_of(name)}" for name in re.findall(_INCLUDES, text)[:20])
    others = tuple(word for word in words if word not in (*loose, *scripts) and word.text not in rule.verbs.split())
    for statement, subjects in find(text):
        if not (re.match("drop (database|schema)", statement) and all(map(is_for_tests, subjects.split(",")))):
            yield Match((), f"would run `{statement}`", others)


def _sql(reading: Reading) -> Iterator[Match]:
    return _fed(reading, statements.sql_harms, words_of(reading.run.command.args))


def _sqlite(reading: Reading) -> Iterator[Match]:
    """Its options take no value, and a file that is not there yet holds nothing."""
    rule = reading.rule
    operands = Options(reading.run.command.args, f"{rule.text} {rule.files} -separator -nullvalue").operands
    path, files = reading.path("".join(operands[:1])), reading.views.files
    is_there = files.kind(path) == "file" or any(each.path == path and each.source for each in reading.call.changes)
    is_scratch = files.is_temporary(path) and not reading.views.project.worktree_of(path)
    if operands and (reading.run.where or "$" in path or (is_there and not is_scratch)):
        yield from _fed(
            reading, statements.sql_harms, [Word(operands[0]), *(Word(f" {each}") for each in operands[1:])]
        )


def _mongo(reading: Reading) -> Iterator[Match]:
    return _fed(reading, statements.mongo_harms, words_of(reading.run.command.args))


def _redis(reading: Reading) -> Iterator[Match]:
    yield from _as_matched(reading)
    yield from _fed(reading, statements.redis_harms, words_of(reading.run.command.args))


def _refs(reading: Reading) -> Iterator[Match]:
    """A branch that is merged may go."""
    if not reading.match:
        return
    git = Options(reading.run.command.args, GIT_OPTIONS, in_order=True)
    push = Options(git.operands[1:], "-o --push-option --repo")
    remote, *refs = push.operands or [""]
    named = refs if push.has("-d --delete") else [ref[1:] for ref in refs if ref.startswith(":")]
    folder, repository = reading.path(os.path.join(".", *git.values("-C"))), reading.views.repository
    lost = [ref for ref in named if not repository.is_merged(folder, remote, ref.removeprefix("refs/heads/"))]
    if lost or not named:
        yield reading.match.replace(verbs=("push",), others=(*map(Word, lost), Word(remote, is_attached=True)))


def _plan(reading: Reading) -> Iterator[Match]:
    """An operand is a saved plan."""
    if reading.match and all(map(is_value, reading.match.others)):
        yield reading.match


def _shadow(reading: Reading) -> Iterator[Match]:
    if reading.match and not any("shadow" in word.text.lower() for word in reading.match.others):
        yield reading.match


def _as_matched(reading: Reading) -> Iterator[Match]:
    return iter([reading.match] if reading.match else [])


READERS: dict[str, Callable[[Reading], Iterator[Match]]] = {
    "": _as_matched,
    "sql": _sql,
    "sqlite": _sqlite,
    "mongo": _mongo,
    "redis": _redis,
    "refs": _refs,
    "plan": _plan,
    "shadow": _shadow,
}
