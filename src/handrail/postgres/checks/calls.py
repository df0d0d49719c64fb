"""Arguments for a call of a function on behalf of a user."""

import json
import re
from functools import cache
from itertools import islice

from handrail.postgres.bench import Bench
from handrail.postgres.objects import Column, Function, Relation, words
from handrail.postgres.people import name_parts, sounds_like_user
from handrail.postgres.session import Actor, Effect, Outcome, literal
from handrail.postgres.values import beside, strings

_OPTIONS = 8
_WRITES = r"(?i)\b(?:update|delete|insert|merge|truncate|execute)\b"


class Calls:
    def __init__(self, bench: Bench, function: Function) -> None:
        self._bench, self._function = bench, function
        self.inputs = [column for mode, column in function.parameters if mode in "ibv"]
        self.source, reached = bench.catalog.reach(function.source)
        self.tables = [each for each in reached if each.is_table]
        self._may_write = bool(re.search(_WRITES, self.source))
        self.columns_for = cache(self._columns_for)

    def statement(self, arguments: dict[Column, str | None]) -> str:
        listed = []
        for mode, column in self._function.parameters:
            if mode in "ibv" or (mode == "o" and self._function.kind == "p"):
                argument = f"{literal(arguments.get(column))}::{column.declared}"
                if mode == "v":
                    argument = f"variadic {argument}"
                listed.append(argument)
        call = f"{self._function.sql}({', '.join(listed)})"
        return f"call {call}" if self._function.kind == "p" else f"select {call}::text"

    def observe(self, statement: str, actor: Actor) -> tuple[Outcome, list[Effect]]:
        session = self._bench.session
        return session.observe(statement, actor) if self._may_write else (session.probe(statement, actor), [])

    def likeliest(self, user: str) -> str:
        return self.statement({each: self.options(each, user)[0] for each in self.inputs})

    def is_compared(self, parameter: Column) -> bool:
        """Whether it chooses a row, as against giving a value for one."""
        conditions = " ".join(re.findall(r"(?is)\b(?:where|on)\b(.*?)(?:;|$)", self._function.source))
        return not {parameter.name.lower(), f"${self.inputs.index(parameter) + 1}"}.isdisjoint(words(conditions))

    def known(self, parameter: Column, user: str) -> list[str]:
        """The values of the user's rows that it may stand for."""
        values = ((self._bench.population.row(table, user) or {}).get(name) for table, name in self._alike(parameter))
        return [f"{{{each}}}" if parameter.type.element else each for each in values if each is not None]

    def is_user(self, parameter: Column) -> bool | None:
        """By its name and what the body compares it with. None if it may or may not be."""
        people, columns = self._bench.people, self.columns_for(parameter)
        if parameter.type.base.startswith("json"):
            return None if any(map(sounds_like_user, self._keys(parameter))) else False
        if not (people.fit(parameter) or self._profile_for(parameter)):
            return False
        if columns:
            return any(name in people.columns(table) or self._is_profile_key(table, name) for table, name in columns)
        return (sounds_like_user(parameter.name) and parameter.type.category != "S") or None

    def naming(self, parameter: Column, user: str) -> str:
        """The argument that names the user."""
        if parameter.type.base.startswith("json"):
            keys = self._keys(parameter)
            return json.dumps({key: user if sounds_like_user(key) else self._own(key, user) for key in keys})
        if profile := self._profile_for(parameter):
            user = (self._bench.population.row(profile, user) or {}).get(profile.key[0]) or user
        return f"{{{user}}}" if parameter.type.element else user

    def options(self, parameter: Column, user: str) -> list[str | None]:
        """For a parameter other than the one under test."""
        bench, people = self._bench, self._bench.people
        if self.is_user(parameter):
            return [*(self.naming(parameter, each) for each in (people.other, user, people.newcomer)), None]
        alike, known = self._alike(parameter), [*self.known(parameter, user), *self.known(parameter, people.other)]
        checks = " ".join(
            check.condition for table, name in alike for check in table.constraints_of("c") if name in check.columns
        )
        hints = f"{beside(parameter, self.source)} {checks}"
        if parameter.type.base.startswith("json"):
            known.insert(0, self.naming(parameter, user))
        made = list(islice(bench.maker.options(None, parameter, hints, 1), _OPTIONS))
        named = [each for each in strings(hints) if each in made]
        is_key = any(name in table.columns_in("pf") or name.lower().endswith("id") for table, name in alike)
        ordered = (*known, *named, *made) if is_key else (*named, *made[:1], *known, *made)
        return [*list(dict.fromkeys(ordered))[:_OPTIONS], None]

    def _alike(self, parameter: Column) -> list[tuple[Relation, str]]:
        columns = self.columns_for(parameter) or [(each, each.key[0]) for each in self.tables if len(each.key) == 1]
        kind = parameter.type.element or parameter.type
        alike = [(table, name) for table, name in columns if table.columns[name].type.category == kind.category]
        return sorted(alike, key=lambda each: each[0] in self._bench.people.profiles)

    def _columns_for(self, parameter: Column) -> list[tuple[Relation, str]]:
        """The columns that the body compares it with, or else those that its name suggests."""
        name, column = rf"(?:{re.escape(parameter.sql)}|\${self.inputs.index(parameter) + 1})", r'"[^"]+"|[\w$]+'
        pattern = rf"(?i)({column})(?:::\w+)?\)?\s*(?:=|\bi?like\b)\s*"
        pattern += rf"(?:any\s*\(|coalesce\(|lower\(|trim\(|\w+\.){{0,2}}{name}(?![\w$])"
        pattern += rf"|(?<![\w$]){name}\s*=\s*(?:\w+\.)?({column})"
        compared = {
            (first or second).strip('"').lower() for first, second in re.findall(pattern, self._function.source)
        }
        every = [(table, each) for table in self.tables for each in table.columns]
        parts = name_parts(parameter.name)
        keys = [(table, table.key[0]) for table in self._bench.maker.tables_called(parameter.name)]
        found = [(table, each) for table, each in every if each.lower() in compared]
        found = [each for each in found if each in keys] or found
        return found or keys + [(table, each) for table, each in every if parts and name_parts(each) == parts]

    def _profile_for(self, parameter: Column) -> Relation | None:
        """The profile table whose own key it is, where that differs from the user's id."""
        for table, name in self.columns_for(parameter):
            for each in self._tables_keyed_by(table, name):
                if self._is_profile_key(each, each.key[0] if each.key else "") and sounds_like_user(parameter.name):
                    return each
        return None

    def _is_profile_key(self, table: Relation, name: str) -> bool:
        owners = self._tables_keyed_by(table, name)
        return any(each in self._bench.people.profiles and len(each.key) == 1 for each in owners)

    def _tables_keyed_by(self, table: Relation, name: str) -> list[Relation]:
        """Its own table if the column is the key, and then the tables that the column refers to."""
        targets = [target for names, target, _ in self._bench.maker.links(table) if names == (name,)]
        if table.key == (name,):
            return [table, *targets]
        return targets

    def _keys(self, parameter: Column) -> list[str]:
        return re.findall(rf"(?i)(?<![\w$]){re.escape(parameter.sql)}\s*->>?\s*'([^']+)'", self._function.source)

    def _own(self, key: str, user: str) -> str | None:
        """A value for a key of a JSON argument."""
        keys = [(table, table.key[0]) for table in self._bench.maker.tables_called(key)]
        columns = [(table, name) for table in self.tables for name in table.columns if name == key]
        return next(((self._bench.population.row(table, user) or {}).get(name) for table, name in keys + columns), "1")
