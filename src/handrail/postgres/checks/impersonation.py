"""Call a definer function for a user, as that user and as others, and compare results and effects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from handrail.postgres.bench import Bench
from handrail.postgres.checks.calls import Calls
from handrail.postgres.flaws import Flaw, Undecided
from handrail.postgres.objects import Column, Function, Relation, words
from handrail.postgres.people import name_parts, needs_claim
from handrail.postgres.session import Actor, Effect, Outcome
from handrail.postgres.situations import Keep, Situation, arrange, choices, likeliest, situations
from handrail.postgres.values import combinations

_TRIES, _TRIES_IF_UNSURE, _ENOUGH = 160, 20, 10
_TIMEOUT = "57014"
_REFUSAL = re.compile(
    r"(?i)not (?:allowed|permitted|authori|authenticated|signed|your)|denied|forbid|unauthori|permission|privilege"
    r"|access|admin|staff|\bonly\b|\brole\b"
)
_ACTING = {"from", "sender", "payer", "source", "actor", "acting", "caller", "author", "creator", "voter", "by"}
_TEAM = re.compile(r"(?i)member|participant|collaborator|_users$")
_LOG = re.compile(r"(?i)audit|log|event|history|activit")


@dataclass(frozen=True)
class Scene:
    parameter: Column
    user: str
    arguments: dict[Column, str | None]
    situation: Situation
    absent: Relation | None  # the user's row of this table is gone, so that it can be made
    as_colleague: bool = False  # the stranger has joined the user's teams


def impersonation(bench: Bench, function: Function) -> Flaw | None:
    return _Trial(bench, function).run()


class _Trial:
    def __init__(self, bench: Bench, function: Function) -> None:
        self._bench, self._function, self._calls = bench, function, Calls(bench, function)
        self._strangers = [bench.actor(role, bench.people.stranger) for role in function.callers]
        self._role = max(self._strangers, key=lambda each: each.user is not None).role
        self._telling = 0  # the scenes in which the call did something for its user
        # One that goes by a claim which the probes lack has refused them, however quietly.
        self._is_decided = not self._calls.tables or needs_claim(function.source)
        self._first: tuple[str, Outcome] | None = None

    def run(self) -> Flaw | None:
        bench, kinds = self._bench, {each: self._calls.is_user(each) for each in self._calls.inputs}
        for parameter in [each for each, kind in kinds.items() if kind is not False]:
            for user in (bench.people.owner, *bench.population.guests):
                self._telling = 0
                for scene in self._scenes(parameter, user, _TRIES if kinds[parameter] else _TRIES_IF_UNSURE):
                    if flaw := self._play(scene):
                        return flaw
                    if self._telling >= _ENOUGH or (self._first and self._first[1].code == _TIMEOUT):
                        break
        if self._is_decided or not (self._first and any(kinds.values())):
            return None
        statement, outcome = self._first
        what = f"failed for every caller ({outcome.error})" if outcome.error else "had no effect for any caller"
        message = f"each call {what}; if it needs certain rows, add them to the seed file"
        return Undecided("definers", self._function.name, message, self._role, bench.people.owner, statement)

    def _scenes(self, parameter: Column, user: str, limit: int) -> Iterator[Scene]:
        bench, calls = self._bench, self._calls
        arguments = {each: calls.options(each, user) for each in calls.inputs if each != parameter}
        if _ACTING & set(name_parts(parameter.name)):  # the stranger may then be the one who gains
            for each in filter(calls.is_user, arguments):
                arguments[each].insert(1, calls.naming(each, bench.people.stranger))
        cells = choices(bench, self._function.source, user)
        inserted = words(" ".join(re.findall(r'(?i)insert\s+into\s+((?:"[^"]*"|[\w$.])+)', calls.source)))
        absent = [None, *(each for each in calls.tables if each.bare in inserted)]
        first = {key: values[0] for key, values in arguments.items()}
        yield Scene(parameter, user, first, {}, None)
        if _ACTING & set(name_parts(parameter.name)):  # a member may rightly add or assign another, but not be one
            yield Scene(parameter, user, first, likeliest(cells, calls.source), None, as_colleague=True)
        for cell, value in likeliest(cells, calls.source).items():
            cells[cell] = list(dict.fromkeys((value, Keep, *cells[cell])))
        options: dict[object, list[Any]] = dict([*arguments.items(), *cells.items(), ("absent", absent)])
        for pick in combinations(options, limit):
            yield Scene(
                parameter,
                user,
                {key: pick[key] for key in arguments},
                {key: pick[key] for key in cells},
                pick["absent"],
            )

    def _statement(self, scene: Scene, user: str) -> str:
        return self._calls.statement(scene.arguments | {scene.parameter: self._calls.naming(scene.parameter, user)})

    def _play(self, scene: Scene) -> Flaw | None:
        bench, session, statement = self._bench, self._bench.session, self._statement(scene, scene.user)
        with session.undone():
            arrange(bench, scene.situation, scene.user, bench.people.other)
            if scene.absent:
                session.force(
                    f"delete from {scene.absent.sql} where {bench.population.where(scene.absent, scene.user)}"
                )
            for table in (each for each in self._calls.tables if scene.as_colleague and _TEAM.search(each.bare)):
                bench.population.join(table, bench.people.stranger, scene.user)
            own, effects = self._calls.observe(statement, Actor(self._role, scene.user))
            self._first = self._first or (statement, own)
            is_telling = own.ok and (bool(effects) or self._is_personal(scene, own, Actor(self._role, scene.user)))
            if is_telling:
                self._telling += 1
            for actor in self._strangers if own.code != _TIMEOUT else ():
                outcome, effects = self._calls.observe(statement, actor)
                is_refused = outcome.code in ("42501", "28000") or bool(
                    outcome.raised and _REFUSAL.search(outcome.error)
                )
                self._is_decided |= is_telling or (
                    actor.role == self._role and (is_refused or outcome.seen != own.seen)
                )
                if changed := outcome.ok and self._acted_as_user(scene, actor, effects):
                    return self._flaw(scene, actor, statement, f"change {changed} as that user")
                if outcome.ok and self._read_as_user(scene, actor, outcome):
                    return self._flaw(scene, actor, statement, "read that user's data")
        return None

    def _is_personal(self, scene: Scene, outcome: Outcome, actor: Actor) -> bool:
        """Whether the result depends on whom the call names, and does more than repeat the name."""
        session, nobody = self._bench.session, self._bench.people.nobody
        blank = session.probe(self._statement(scene, nobody), actor)
        return bool(outcome.rows) and repr(blank.seen).replace(nobody, scene.user) != repr(outcome.seen)

    def _acted_as_user(self, scene: Scene, actor: Actor, effects: list[Effect]) -> str:
        """The tables that changed on the user's account. What bears the caller's name is the caller's own act."""
        bench = self._bench
        tables = {each.sql: each for each in bench.catalog.tables}
        effects = [each for each in effects if each.table in tables]
        deeds = [each for each in effects if not _LOG.search(tables[each.table].bare)] or effects
        callers = bench.population.aliases(actor.user) if actor.user else set()
        is_callers = any(callers & set(map(str, row.values())) for each in deeds for row in (*each.old, *each.new))
        if not deeds or (is_callers and not any(self._harms(tables[each.table], each, scene.user) for each in deeds)):
            return ""
        names_user = any(
            str(row.get(name)) == scene.user
            for each in deeds
            for row in (*each.old, *each.new)
            for name in bench.people.columns(tables[each.table])
        )
        baseline = bench.session.observe(self._statement(scene, bench.people.nobody), actor)[1]
        if not names_user and _shape(baseline) == _shape(effects):
            return ""
        return ", ".join(tables[each.table].name for each in deeds)

    def _harms(self, table: Relation, effect: Effect, user: str) -> bool:
        """A row of the user's is gone, overwritten or lessened. A follower's count going up is none of these."""
        users, key = self._bench.people.columns(table), self._bench.population.identifiers(table)
        for old in (row for row in effect.old if user in [row[name] for name in users]):
            if not (new := next((row for row in effect.new if all(row[name] == old[name] for name in key)), None)):
                return True
            for name in (name for name in old if old[name] != new[name] and name not in users):
                kind = table.columns[name].type.category
                if kind in "SE" or (kind == "N" and _amount(new[name]) < _amount(old[name])):
                    return True
        return False

    def _read_as_user(self, scene: Scene, actor: Actor, outcome: Outcome) -> bool:
        bench, statement = self._bench, self._statement(scene, scene.user)
        if self._is_helper() or not self._is_personal(scene, outcome, actor):
            return False
        if outcome.seen != bench.session.probe(statement, actor).seen:  # such as a new id each time
            return False
        private = [
            table
            for table in self._calls.tables
            if table not in bench.population.shared and (table.secured or not bench.usable(actor.role, table, "select"))
        ]
        with bench.session.undone():
            bench.hide(actor, private)
            if bench.session.attempt(statement, actor).seen == outcome.seen:
                return False
        return not self._tells_apart(scene, actor, statement)

    def _tells_apart(self, scene: Scene, actor: Actor, statement: str) -> bool:
        """It may show others only what the user has made public."""
        session = self._bench.session
        for situation in situations(self._bench, self._function.source, _TRIES_IF_UNSURE):
            with session.undone():
                arrange(self._bench, situation, scene.user)
                own, theirs = (session.probe(statement, each) for each in (Actor(self._role, scene.user), actor))
                if own.ok and own.seen != theirs.seen and not self._is_personal(scene, theirs, actor):
                    return True
        return False

    def _is_helper(self) -> bool:
        """A yes or no that policies ask for, such as `is_member(team, user)`."""
        catalog = self._bench.catalog
        users = [policy.condition for table in catalog.tables for policy in table.policies]
        users += [each.source for each in catalog.everything if each is not self._function]
        return self._function.returns == "boolean" and any(self._function.bare in words(each) for each in users)

    def _flaw(self, scene: Scene, actor: Actor, statement: str, deed: str) -> Flaw:
        name = scene.parameter.sql
        who = f"any other user of {actor.role}" if actor.user else f"an anonymous caller ({actor.role})"
        fix = self._bench.closing(self._function)
        fix += f" -- or have it refuse a user in {name} that IS DISTINCT FROM the caller"
        message = f"{who} can pass a user as {name}, and {deed}"
        script = self._bench.script(statement, actor)
        return Flaw("definers", self._function.name, message, actor.role, actor.user, statement, fix, script=script)


def _amount(value: object) -> float:
    return float(re.sub(r"[^-\d.]", "", str(value or 0)) or 0)


def _shape(effects: list[Effect]) -> list[tuple[str, int, int]]:
    return [(each.table, len(each.old), len(each.new)) for each in effects]
