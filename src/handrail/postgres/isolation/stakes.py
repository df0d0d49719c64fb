"""What a caller stands to gain by some move: the tables and functions whose rules rest on what it changes."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from handrail.postgres.checks.calls import Calls
from handrail.postgres.flaws import Flaw
from handrail.postgres.isolation import fixes, vocabulary
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.deeds import Target, attempt, equals, may_try
from handrail.postgres.isolation.rows import VERBS
from handrail.postgres.objects import Function, Relation
from handrail.postgres.people import PRIVILEGED
from handrail.postgres.session import Actor
from handrail.postgres.values import strings

_MOST_TABLES, _MOST_FUNCTIONS, MOST_VALUES = 8, 4, 5


@dataclass(frozen=True)
class Gain:
    subject: Relation | Function
    words: str
    statement: str


@dataclass(frozen=True)
class Move:
    words: str
    statement: str
    actor: Actor  # who tries their luck afterwards
    is_platforms: bool = False  # Supabase runs it, at the user's wish
    first: str = ""  # by force


class Stakes:
    """The tables and functions whose rules rest on some others, and what a caller can do to them."""

    def __init__(self, cast: Cast, *trusted: Relation, tables: Iterable[Relation] = ()) -> None:
        self._cast, readers = cast, cast.ownership.readers
        direct = [*tables, *(each for table in trusted for each in readers.get(table, ()))]
        every = dict.fromkeys((*direct, *(each for table in direct for each in readers.get(table, ()))))
        # Those with other rules come first, since they may ask for another right.
        unlike = {re.sub(rf"\b{re.escape(each.bare)}\b", "", cast.ownership.rules(each)[0]): each for each in every}
        self.tables = list(dict.fromkeys((*unlike.values(), *every)))[:_MOST_TABLES]
        guarded = (each for each in cast.bench.definers_on(trusted) if PRIVILEGED.search(each.source))
        self._functions = [each for each in guarded if re.search(r"(?i)\braise\b", each.source)][:_MOST_FUNCTIONS]
        self.matter = bool(self.tables or self._functions)
        texts = (cast.bench.catalog.reach(each.source)[0] for each in self._functions)
        self.text = " ".join((*(cast.ownership.rules(each)[0] for each in every), *texts))

    def give_rows(self, actor: Actor, *, but: Relation) -> None:
        """A plan may decide whether a user can read their own rows. Those that confer a right are left out."""
        bench, readers = self._cast.bench, self._cast.ownership.readers
        for table in (
            each for each in self.tables if each is not but and each not in (*readers, *bench.people.profiles)
        ):
            if bench.people.columns(table) and not self._cast.ownership.parents(table):
                bench.population.add(table, actor.user or "")

    def within_reach(self, actor: Actor) -> set[Gain]:
        bench, found = self._cast.bench, set()
        for target in filter(None, (Target.owners(bench, each) for each in self.tables)):
            deeds = (attempt(bench, target, actor, command) for command in ("select", "update", "delete"))
            name = target.table.name
            found |= {Gain(target.table, f"{VERBS[each.command]} {name}", each.statement) for each in deeds if each}
            columns, users = may_try(bench, target.table, actor, "insert"), bench.people.columns(target.table)
            own = (
                f"select 1 from {target.table.sql} where {equals(target.table, users[0], actor.user)}" if users else ""
            )
            is_conferring = target.table in self._cast.ownership.readers
            if own and not is_conferring and bench.session.probe(own, actor).rows:
                found.add(Gain(target.table, f"see their own rows of {name}", own))
            row = target.new_row() | dict.fromkeys(users, actor.user) if columns else {}
            statement = target.table.insert({key: value for key, value in row.items() if key in columns})
            if (
                columns
                and not self._cast.ownership.is_membership(target.table)
                and bench.session.probe(statement, actor).ok
            ):
                found.add(Gain(target.table, f"add to {name}", statement))
        for function in (each for each in self._functions if actor.role in each.callers):
            statement = Calls(bench, function).likeliest(bench.people.owner)
            if bench.session.probe(statement, actor).ok:
                found.add(Gain(function, f"call {function.name}", statement))
        return found

    def gains(self, move: Move, before: set[Gain]) -> list[Gain]:
        with self._cast.bench.session.undone():
            after = self.within_reach(move.actor) if make(self._cast, move) else set()
        had = {each.words for each in before}
        return sorted(
            (each for each in after if each.words not in had), key=lambda each: (each.words[0] != "r", each.words)
        )

    def flaw(
        self, name: str, who: str, move: Move, before: set[Gain], remedies: Callable[[], Iterable[str]]
    ) -> Flaw | None:
        bench, actor = self._cast.bench, move.actor
        if not (gains := self.gains(move, before)):
            return None
        with bench.session.undone():
            make(self._cast, move)
            script = bench.script(gains[0].statement, actor, *self.tables)
        fix = fixes.first_that_closes(bench, remedies(), lambda: bool(self.gains(move, before)))
        message = f"{who} can {move.words}, and then {', '.join(each.words for each in gains[:3])}"
        statement = gains[0].statement if move.is_platforms else f"{move.statement}; {gains[0].statement}"
        deeds = (f"{who} can {move.words}",)
        return Flaw("isolation", name, message, actor.role, actor.user, statement, fix, None, script, deeds)


def make(cast: Cast, move: Move) -> bool:
    session = cast.bench.session
    if move.first:
        session.force(move.first)
    return session.attempt(move.statement, None if move.is_platforms else move.actor).count > 0


def ranks_in(rules: str) -> list[str]:
    """The words that they compare something with, the grandest first."""
    found = (each for each in strings(rules) if re.fullmatch(r"[\w-]+", each) and each not in ("sub", "user_metadata"))
    return sorted(found, key=lambda each: not (PRIVILEGED.search(each) or vocabulary.is_right(each)))
