"""Call each definer function with the ids of the owner's rows, or their email. `definers` tries their own id."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from handrail.postgres.checks.calls import Calls
from handrail.postgres.flaws import Flaw, Undecided
from handrail.postgres.isolation import fixes, vocabulary
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.deeds import Target, attempt
from handrail.postgres.isolation.rows import who
from handrail.postgres.objects import Column, Function, Relation, words
from handrail.postgres.session import Actor, Effect, Outcome
from handrail.postgres.situations import Situation, arrange, choices, likeliest
from handrail.postgres.values import combinations

_TRIES, _MOST_COLUMNS = 6, 12


@dataclass(frozen=True)
class _Scene:
    statement: str
    situation: Situation
    given: tuple[str, ...]


def function_flaws(cast: Cast, function: Function) -> Iterator[Flaw]:
    trial, session = _Trial(cast, function), cast.bench.session
    yield from islice(trial.flaws(), 1)
    if statement := next((each for start, each in session.hung.items() if f" {function.sql}(" in start), None):
        message = "a call did not end, and was cut off"
        yield Undecided("isolation", function.name, message, function.callers[0], None, statement)


class _Trial:
    def __init__(self, cast: Cast, function: Function) -> None:
        self._cast, self._bench, self._function = cast, cast.bench, function
        self._calls = Calls(cast.bench, function)
        self._actors = [each for each in (*cast.anonymous, *cast.strangers) if each.role in function.callers]

    def flaws(self) -> Iterator[Flaw]:
        bench, function = self._bench, self._function
        for scene in self._scenes():
            found = None
            with bench.session.undone():
                arrange(bench, scene.situation)
                harms = ((actor, self._harm(scene, actor)) for actor in self._actors)
                for actor, harm in islice(((actor, harm) for actor, harm in harms if harm), 1):
                    script = bench.script(scene.statement, actor, *self._calls.tables)
                    is_open = partial(self._is_open, scene)
                    fix = fixes.first_that_closes(bench, self._fixes(scene), is_open)
                    message = f"{who(self._cast, actor)} can {harm} by calling it"
                    found = Flaw(
                        "isolation", function.name, message, actor.role, actor.user, scene.statement, fix, None, script
                    )
            if found:
                yield found

    def _is_open(self, scene: _Scene) -> bool:
        return any(self._harm(scene, actor) for actor in self._actors)

    def _fixes(self, scene: _Scene) -> Iterator[str]:
        """With the caller's rights it must still work for the owner."""
        session = self._bench.session
        invoker, revoke = (
            f"alter routine {self._function.signature} security invoker;",
            self._bench.closing(self._function),
        )
        with session.undone():
            session.attempt(invoker)
            results = [session.observe(scene.statement, actor) for actor in self._cast.owners]
        is_whole = any(outcome.ok and (effects or any(row[0] for row in outcome.rows)) for outcome, effects in results)
        return iter((invoker, revoke) if is_whole else (revoke,))

    def _scenes(self) -> Iterator[_Scene]:
        bench, calls = self._bench, self._calls
        cells = choices(bench, self._function.source, bench.people.owner) if "'" in calls.source else {}
        guess = likeliest(cells, calls.source)
        options = {
            each: [value for value in self._options(each) if value != bench.people.owner] or [None]
            for each in calls.inputs
        }
        for number, arguments in enumerate(combinations(options, _TRIES)):
            scene = _Scene(calls.statement(arguments), {}, tuple(filter(None, arguments.values())))
            yield scene
            if guess and not number:
                yield _Scene(scene.statement, guess, scene.given)

    def _options(self, parameter: Column) -> list[str | None]:
        """The caller names themselves as the user, and knows no token or password of the owner's."""
        bench, calls = self._bench, self._calls
        is_user = calls.is_user(parameter)
        if is_user or (is_user is None and parameter.type.base.startswith("json")):
            return [calls.naming(parameter, bench.people.stranger)]
        names = (parameter.name, *(name for _, name in calls.columns_for(parameter)))
        is_owned = any(self._cast.ownership.is_owned(table) for table, _ in calls.columns_for(parameter))
        if is_owned and any(map(vocabulary.is_proof_of_access, names)):
            return list(islice(bench.maker.options(None, parameter), 1)) or [None]
        known = calls.known(parameter, bench.people.owner)
        others = (
            each
            for each in calls.options(parameter, bench.people.owner)
            if each not in calls.known(parameter, bench.people.other)
        )
        is_id = parameter.type.base == "uuid" or calls.is_compared(parameter)
        return list(dict.fromkeys(known[:3] if is_id and known else islice(others, 2))) or [None]

    def _harm(self, scene: _Scene, actor: Actor) -> str:
        outcome, effects = self._calls.observe(scene.statement, actor)
        changes = (self._damage(effect, scene, actor) for effect in effects)
        return next(filter(None, changes), "") or (self._disclosure(scene, actor, outcome) if outcome.ok else "")

    def _damage(self, effect: Effect, scene: _Scene, actor: Actor) -> str:
        bench, ownership = self._bench, self._cast.ownership
        table = bench.catalog.by_sql.get(effect.table)
        if effect.table.endswith("_queue") and not (table and table.own):
            steered = (row for row in effect.new if any(each in str(row["url"]) for each in scene.given))
            return (
                "send a request of their choosing with the server's key"
                if any(re.search(r"(?i)authorization|apikey", str(row["headers"])) for row in steered)
                else ""
            )
        if not (table and ownership.is_owned(table) and (target := Target.owners(bench, table))):
            return ""
        key = bench.population.identifiers(table)
        for old in (row for row in effect.old if all(str(row[name]) == target.row[name] for name in key)):
            new = next((row for row in effect.new if all(row[name] == old[name] for name in key)), None)
            command = "update" if new else "delete"
            is_counted = new and all(vocabulary.is_counter(name) for name in old if old[name] != new[name])
            if (
                not is_counted
                and scene.given
                and not self._is_paid_for(table, old, new)
                and not attempt(bench, target, actor, command)
            ):
                return f"{'change' if new else 'delete'} another's row of {table.name}"
        for link in ownership.parents(table) if len(effect.new) > len(effect.old) else ():
            parent, value = Target.owners(bench, link.parent), target.row[link.column]
            is_under = value in scene.given and any(str(row[link.column]) == value for row in effect.new)
            is_kept = ownership.is_membership(table) or (actor.user and not vocabulary.is_request(table.bare))
            if parent and is_under and is_kept and not attempt(bench, parent, actor, "select"):
                return f"add a row of {table.name} to another's {link.parent.name}"
        return ""

    def _is_paid_for(self, table: Relation, old: dict[str, str | None], new: dict[str, str | None] | None) -> bool:
        """Stock that goes down, or a total that goes up, on a row that anyone can see."""
        changed = [name for name in old if new and old[name] != new[name] and not vocabulary.is_counter(name)]
        target = Target.owners(self._bench, table)
        is_seen = target and any(attempt(self._bench, target, actor, "select") for actor in self._actors)
        return bool(changed and is_seen) and all(table.columns[name].type.category == "N" for name in changed)

    def _disclosure(self, scene: _Scene, actor: Actor, outcome: Outcome) -> str:
        said = " ".join(str(each) for row in outcome.rows for each in row if each is not None)
        if not said.strip("()[]{}, ") or self._function.returns == "boolean":
            return ""
        for table in self._calls.tables:
            target = Target.owners(self._bench, table)
            if not target or attempt(self._bench, target, actor, "select"):
                continue
            shown = [name for name in self._telling(target, said) if self._shows(target, name, scene, actor, said)]
            is_owned = self._cast.ownership.is_owned(table)
            if shown and not (is_owned and self._is_published(scene, actor, table, shown)):
                return f"read {', '.join(shown[:3])} of {'another’s row of ' * is_owned}{table.name}".replace("’", "'")
        return ""

    def _telling(self, target: Target, said: str) -> list[str]:
        """The columns that it would be wrong to show."""
        table, named = target.table, words(self._calls.source)
        is_whole = (
            "*" in self._calls.source or table.bare in words(self._function.returns) or "json" in self._calls.source
        )
        columns = [name for name, each in table.columns.items() if (name in named or is_whole) and not each.generated]
        if self._cast.ownership.is_owned(table):
            users, bound = self._bench.people.columns(table), table.columns_in("pf")
            plain = (
                name for name in columns if table.columns[name].type.category in "SNU" and name not in (*users, *bound)
            )
            is_personal = table in self._bench.people.profiles or vocabulary.is_public_table(table.bare)
            found = [
                name
                for name in plain
                if vocabulary.is_private_column(name)
                or not (is_personal or vocabulary.is_for_display(name) or vocabulary.is_right(name))
            ]
            return found[:_MOST_COLUMNS]
        if vocabulary.Words("url host public")(self._function.bare):
            return []
        values = (str(each) for each in target.row.values())
        holds_secrets = any(vocabulary.is_secret(each) or vocabulary.is_key(each) for each in (table.bare, *values))
        is_value = vocabulary.Words("value val content data key")
        return [
            name
            for name in columns
            if vocabulary.is_secret(name) or vocabulary.is_key(name) or (holds_secrets and is_value(name))
        ]

    def _shows(self, target: Target, name: str, scene: _Scene, actor: Actor, said: str) -> bool:
        """Another value is put there, and must come out."""
        bench, table = self._bench, target.table
        column, old = table.columns[name], target.row[name]
        if old in scene.given or (old and column.type.category == "S" and old not in said):
            return False
        for value in islice((each for each in bench.maker.options(table, column, n=27_183) if len(each) > 4), 1):
            with bench.session.undone():
                bench.session.force(table.update({name: value}, target.where))
                return value not in said and value in str(bench.session.probe(scene.statement, actor).rows)
        return False

    def _is_published(self, scene: _Scene, actor: Actor, table: Relation, shown: list[str]) -> bool:
        """There is a state, such as a draft, in which it shows something else."""
        bench = self._bench
        if any(map(vocabulary.is_private_column, shown)):
            return False
        if vocabulary.says_it_is_public(self._function.bare):
            return True
        cells = choices(bench, self._function.source, bench.people.owner)
        compared = words(" ".join(re.findall(r"(?is)\b(?:where|if|on)\b(.*?)(?:;|\bthen\b|$)", self._calls.source)))
        for cell in (each for each in cells if vocabulary.is_about_visibility(each.column) and each.column in compared):
            for value in cells[cell][1:]:
                with bench.session.undone():
                    arrange(bench, {cell: value})
                    said = str(bench.session.probe(scene.statement, actor).rows)
                    target = Target.owners(bench, table)
                    if target and not any(self._shows(target, name, scene, actor, said) for name in shown):
                        return True
        return False
