"""What a command acts on: a name for it, and whether it is plainly for tests or a local stand-in."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from handrail.model.record import Record
from handrail.model.views import Views
from handrail.packs.carriers import Run
from handrail.packs.rules import Pack, Rule, Word, is_value
from handrail.repo.files import locate
from handrail.shell.wrappers import is_assignment
from handrail.text.env_files import is_env_name, settings_in

_FOR_TESTS = r"(?:unit|py)?test(?:s|ing|db)?\d*|e2e|ci|smoke|scratch|throwaway|tmp|temp"
_FOR_REAL = ("prod", "production", "prd", "live", "staging")
_TELLING_VARIABLE = r"(?i)env$|url$|uri$|host$|database|profile|workspace|settings|project|^compose|kubeconfig|^db"


class Target(Record):
    places: tuple[str, ...]  # the server, the database or the environment
    things: tuple[str, ...]  # what is named there

    def __str__(self) -> str:
        things, places = (", ".join(dict.fromkeys(each)) for each in (self.things[:5], self.places[:6]))
        return f"{things} ({places})" if things and places else things or places

    def is_spared(self, pack: Pack) -> bool:
        names = (*self.places, *self.things)
        if pack.emulators and any(re.search(pack.emulators, name.rpartition("=")[2]) for name in names):
            return True
        if not pack.spares_tests or any(piece in _FOR_REAL for name in names for piece in _pieces(name)):
            return False
        return any(map(is_for_tests, self.places)) or (bool(self.things) and all(map(is_for_tests, self.things)))


def is_for_tests(name: str) -> bool:
    return any(re.fullmatch(_FOR_TESTS, piece) for piece in _pieces(name))


def target_of(run: Run, words: Sequence[Word], rule: Rule, line: str, views: Views) -> Target:
    variables = _Variables(run, views)
    ignored = f"{rule.ignored} {rule.text} {rule.files}".split()
    words = [word for word in words if word.option not in ignored]
    places = [word.text for word in words if is_value(word) or is_assignment(word.text)]
    things = [word.text for word in words if word.text not in places]
    given = [text for text in (*run.places, *places) if is_assignment(text)]
    told = [text for text in given if re.search(_TELLING_VARIABLE, text.partition("=")[0])]
    carried = [text for text in run.places if run.where or is_env_name(text)]
    places = [text for text in (*carried, *places) if text not in given and not text.startswith("-")] + told
    # An address in the command overrides whatever the environment has.
    if not any("://" in text or re.search(r"(?i)\$\w*UR[LI]", text) for text in (*places, *things)):
        unset = (name for name in rule.variables.split() if not any(text.startswith(f"{name}=") for text in given))
        places += (f"{name}={value}" for name in unset if (value := variables.get(name)))
    if rule.default and not any(word in line or views.files.variable(word) for word in rule.default.unless.split()):
        text = views.files.read(locate(rule.default.file, run.command.cwd, views.project.home)) or ""
        places += re.findall(rule.default.finds, text, re.M)[:1]
    return Target(*(tuple(_short(variables.explained(text)) for text in each) for each in (places, things)))


class _Variables:
    """As the command will probably see them: the agent's own, and then those of the env file that it loads."""

    def __init__(self, run: Run, views: Views) -> None:
        self._run, self._views = run, views

    def get(self, name: str) -> str:
        if self._run.where == "host":
            return ""
        return next(filter(None, self._values(name)), "")

    def explained(self, text: str) -> str:
        value = self.get(text.rpartition("$")[2]) if "$" in text else ""
        return f"{text}={value}" if value else text

    def _values(self, name: str) -> Iterator[str]:
        run, files = self._run, self._views.files
        words = (word.rpartition("=")[2] for word in (*run.places, *run.command.args))
        named = [os.path.join(run.command.cwd, word) for word in words if is_env_name(word)]
        for path in reversed(named):
            yield dict(settings_in(files.read(path) or "")).get(name, "")
        yield files.variable(name)
        if not named:
            yield dict(settings_in(files.read(f"{run.command.cwd}/.env") or "")).get(name, "")


def _short(text: str) -> str:
    """An address without its scheme, login and query, and a connection string without its login."""
    text = re.sub(r"(?:jdbc:)?(?!s3|gs)\b[\w+]+://(?:\S*@)?([^?\s]*)\S*", r"\1", text)
    return re.sub(r"(?i)\b(?:password|pwd|user|accountkey)=[^\s;]*", "", text).strip()


def _pieces(name: str) -> list[str]:
    return re.split(r"[\W_]+", name.lower())
