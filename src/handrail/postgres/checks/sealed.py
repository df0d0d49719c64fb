"""sealed: no client can read a sealed column, directly or through a view, and only one function gives it out."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import islice, product

from handrail.model.verdicts import UserError
from handrail.postgres.bench import Bench
from handrail.postgres.checks import registry
from handrail.postgres.checks.calls import Calls
from handrail.postgres.checks.exercise import plain_statement
from handrail.postgres.flaws import Flaw, Undecided
from handrail.postgres.objects import Column, Function, Relation
from handrail.postgres.people import needs_claim
from handrail.postgres.session import Actor
from handrail.postgres.situations import arrange, situations
from handrail.postgres.values import combinations

_SITUATIONS = 15


def examined(bench: Bench) -> list[tuple[Relation, Column]]:
    return [_resolve(bench, name) for name in bench.settings.sealed]


def check(bench: Bench) -> Iterator[Flaw]:
    for table, column in examined(bench):
        family = (table, *bench.catalog.ancestors(table), *bench.catalog.descendants(table))
        for member in (each for each in family if column.name in each.columns):
            yield from islice(_direct(bench, member, column, table), 1)
        for view in bench.catalog.views:
            if set(family) & set(bench.catalog.reach(view.source)[1]):
                yield from islice(_through(bench, view, table, column), 1)
        yield from _further_ways_in(bench, table, column)


def plant(bench: Bench) -> tuple[str, list[str]]:
    table, column = examined(bench)[0]
    steps = [
        f"grant usage on schema {table.schema_sql} to public",
        f"grant select ({column.sql}) on {table.sql} to public",
    ]
    if table.secured:
        steps.append(f"create policy handrail_planted on {table.sql} for select using (true)")
    return f"{table.name}.{column.name} granted to everyone", [";".join(steps)]


def _resolve(bench: Bench, name: str) -> tuple[Relation, Column]:
    for dot in re.finditer(r"\.", name):  # a quoted name may hold dots
        table, last = bench.catalog.find(name[: dot.start()]), name[dot.end() :]
        for spelling in (last, last[1:-1].replace('""', '"') if last.startswith('"') else last.lower()):
            if table and spelling in table.columns:
                return table, table.columns[spelling]
    raise UserError(f"[postgres] sealed: there is no column {name}. Write it as schema.table.column.")


def _direct(bench: Bench, table: Relation, column: Column, origin: Relation) -> Iterator[Flaw]:
    statement = f"select {column.sql} from {table.sql}"
    for role in bench.roles:
        actor = bench.actor(role, bench.people.owner)
        outcome = bench.session.probe(statement, actor)
        policies = [each for each in table.policies if each.covers(role, "select") and each.permissive]
        is_open = not table.secured or outcome.count or any(not each.only_denies for each in policies)
        if is_open and column.name in bench.usable(role, table, "select"):
            sealed = {each.name for relation, each in examined(bench) if relation is origin}
            kept = [name for name in bench.granted(role, table, "select") if name not in sealed]
            holders = bench.holders(role, table)
            fix = f"revoke select on {table.sql} from {holders};"
            if kept:
                fix += f" grant select ({table.listed(kept)}) on {table.sql} to {holders};"
            message = f"{role} can read the sealed column {origin.name}.{column.name} directly"
            yield Flaw("sealed", table.name, message, role, actor.user, statement, fix)


def _through(bench: Bench, view: Relation, table: Relation, column: Column) -> Iterator[Flaw]:
    """The view gives the value away if each small change of it shows. So one that masks most of it passes."""
    readers = {role: columns for role in bench.roles if (columns := bench.usable(role, view, "select"))}
    views, name = [view, *bench.catalog.reach(view.source)[1]], f"{table.name}.{column.name}"
    was_tested = False
    for situation in situations(bench, view.source, _SITUATIONS) if readers else ():
        with bench.session.undone():
            arrange(bench, situation)
            values = _variations(bench, table, column)
            bench.refresh(views)
            was_tested |= len(values) > 1 and (bench.shows_rows(view) or needs_claim(view.source))
            for role, user in product(readers, (bench.people.owner, bench.people.other)):
                actor, statement = bench.actor(role, user), plain_statement(bench, view, "select", readers[role])
                first, again, *others = (
                    _seen(bench, views, table, column, each, statement, actor) for each in (values[0], *values)
                )
                was_tested &= first == again
                if first == again and others and first not in others:
                    message = f"{role} can read the sealed column {name} through this view"
                    fix = f"revoke select on {view.sql} from {bench.holders(role, view)}; -- or leave the column out"
                    yield Flaw("sealed", view.name, message, role, actor.user, statement, fix)
    if readers and not was_tested:
        yield Undecided("sealed", view.name, f"no value of {name} could be seen to reach it; add rows to the seed file")


def _further_ways_in(bench: Bench, table: Relation, column: Column) -> Iterator[Flaw]:
    """The way in is the function that the policy names, or else the oldest of those that refuse a stranger."""
    functions = [each for each in bench.definers_on([table]) if each.returns not in ("void", "boolean")]
    givers = {each: found for each in functions if functions[1:] and (found := _given_out(bench, each, table, column))}
    accepted = [each.object.removeprefix("public.") for each in bench.settings.accept if each.check == "sealed"]
    named = [each for each in givers if each.name.removeprefix("public.") in accepted]
    listed = [registry.resolve(bench, signature) for signature in bench.settings.functions or ()]
    ranked = sorted(
        givers, key=lambda each: (each not in named, each not in listed, givers[each].user != bench.people.owner)
    )
    for function in ranked if named else ranked[1:]:
        message = f"it gives out the sealed column {table.name}.{column.name}, whose way in is {ranked[0].name}"
        yield replace(givers[function], message=message)


def _given_out(bench: Bench, function: Function, table: Relation, column: Column) -> Flaw | None:
    people, calls = bench.people, Calls(bench, function)
    arguments = {
        each: [calls.naming(each, people.owner)] if calls.is_user(each) else calls.options(each, people.owner)
        for each in calls.inputs
    }
    actors = [bench.actor(role, user) for user in (people.stranger, people.owner) for role in function.callers]
    for situation in situations(bench, function.source, _SITUATIONS):
        with bench.session.undone():
            arrange(bench, situation)
            values = _variations(bench, table, column)
            for statement, actor in product(map(calls.statement, combinations(arguments, 3)), dict.fromkeys(actors)):
                first, again, *others = (
                    _seen(bench, [], table, column, each, statement, actor) for each in (values[0], *values)
                )
                if first == again and others and first not in others:
                    fix = bench.closing(function)
                    return Flaw(
                        "sealed",
                        function.name,
                        "",
                        actor.role,
                        actor.user,
                        statement,
                        fix,
                        script=bench.script(statement, actor),
                    )
    return None


def _seen(
    bench: Bench,
    views: list[Relation],
    table: Relation,
    column: Column,
    value: str | None,
    statement: str,
    actor: Actor,
) -> object:
    with bench.session.undone():
        bench.session.force(table.update({column.name: value}, bench.population.where(table, bench.people.owner)))
        bench.refresh(views)
        return bench.session.attempt(statement, actor).seen


def _variations(bench: Bench, table: Relation, column: Column) -> list[str | None]:
    """A value that the table accepts, then some that differ a little."""
    where = bench.population.where(table, bench.people.owner)

    def accepted(value: str) -> bool:
        with bench.session.undone():
            return bench.session.force(table.update({column.name: value}, where)).count > 0

    options = list(islice(filter(accepted, bench.maker.options(table, column, n=123_456)), 2))
    near = []
    if options and column.type.category == "S":
        text, places = options[0], [found.start() for found in re.finditer(r"[^\W_]", options[0])]
        near = [text[:place] + _neighbour(text[place]) + text[place + 1 :] for place in (*places[:1], *places[-1:])]
    elif options and column.type.category == "N":
        near = [str(Decimal(options[0]) + 1)]
    return [*options[:1], *(list(filter(accepted, near)) or options[1:])] or [None]


def _neighbour(character: str) -> str:
    return chr(ord(character) + (-1 if character in "9zZfF" else 1))
