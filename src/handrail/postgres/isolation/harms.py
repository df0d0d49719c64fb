"""What a call of a function has done to the owner's rows, or told of them."""

import re
from dataclasses import dataclass
from itertools import islice

from handrail.postgres.checks.calls import Calls
from handrail.postgres.isolation import vocabulary
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.deeds import Target, attempt
from handrail.postgres.objects import Function, Relation, words
from handrail.postgres.session import Actor, Effect, Row
from handrail.postgres.situations import arrange, choices

_MOST_COLUMNS = 12
_CONDITIONS = r"(?is)\b(?:where|if|on)\b(.*?)(?:;|\bthen\b|$)"


@dataclass(frozen=True)
class Call:
    cast: Cast
    function: Function
    calls: Calls
    actor: Actor
    statement: str
    given: tuple[str, ...]  # its arguments


def harm_of(call: Call) -> str:
    """In words; empty if there is none."""
    outcome, effects = call.calls.observe(call.statement, call.actor)
    said = " ".join(str(each) for row in outcome.rows for each in row if each is not None)
    if damage := next(filter(None, (_damage(call, effect) for effect in effects)), ""):
        return damage
    if not said.strip("()[]{}, ") or call.function.returns == "boolean":
        return ""
    return next(filter(None, (_disclosure(call, table, said) for table in call.calls.tables)), "")


def _damage(call: Call, effect: Effect) -> str:
    bench = call.cast.bench
    table = bench.catalog.by_sql.get(effect.table)
    if table and not table.own and table.bare.endswith("_queue"):  # of a stand-in for an extension that sends requests
        steered = (row for row in effect.new if any(each in str(row["url"]) for each in call.given))
        has_key = any(re.search(r"(?i)authorization|apikey", str(row["headers"])) for row in steered)
        return "send a request of their choosing with the server's key" if has_key else ""
    if not (table and call.cast.ownership.is_owned(table) and (target := Target.owners(bench, table))):
        return ""
    key = bench.population.identifiers(table)
    for old in (row for row in effect.old if all(str(row[name]) == target.row[name] for name in key)):
        new = next((row for row in effect.new if all(row[name] == old[name] for name in key)), None)
        if new is None and not attempt(bench, target, call.actor, "delete"):
            return f"delete another's row of {table.name}"
        if new and not _is_bookkeeping(call, target, old, new) and not attempt(bench, target, call.actor, "update"):
            return f"change another's row of {table.name}"
    return _intrusion(call, target, effect) if len(effect.new) > len(effect.old) else ""


def _is_bookkeeping(call: Call, target: Target, old: Row, new: Row) -> bool:
    """A count of views, the stock of something that anyone can see, or a job that the caller cannot aim."""
    changed = [name for name in old if old[name] != new[name] and not vocabulary.is_counter(name)]
    if not (changed and call.given):
        return True
    are_amounts = all(target.table.columns[name].type.category == "N" for name in changed)
    return are_amounts and bool(attempt(call.cast.bench, target, call.actor, "select"))


def _intrusion(call: Call, target: Target, effect: Effect) -> str:
    bench, ownership, table = call.cast.bench, call.cast.ownership, target.table
    is_a_form = not ownership.is_membership(table) and (not call.actor.user or vocabulary.is_request(table.bare))
    for link in () if is_a_form else ownership.parents(table):
        parent, key = Target.owners(bench, link.parent), target.row[link.column]
        is_under = key in call.given and any(str(row[link.column]) == key for row in effect.new)
        if parent and is_under and not attempt(bench, parent, call.actor, "select"):
            return f"add a row of {table.name} to another's {link.parent.name}"
    return ""


def _disclosure(call: Call, table: Relation, said: str) -> str:
    target = Target.owners(call.cast.bench, table)
    if not target or attempt(call.cast.bench, target, call.actor, "select"):
        return ""
    is_owned = call.cast.ownership.is_owned(table)
    telling = _personal(call, table) if is_owned else _secret(call, target)
    shown = [name for name in telling[:_MOST_COLUMNS] if _shows(call, target, name, said)]
    if not shown or (is_owned and _is_published(call, target, shown)):
        return ""
    whose = "another's row of " if is_owned else ""
    return f"read {', '.join(shown[:3])} of {whose}{table.name}"


def _named(call: Call, table: Relation) -> list[str]:
    source = call.calls.source
    takes_all = "*" in source or "json" in source or table.bare in words(call.function.returns)
    return [name for name, each in table.columns.items() if (takes_all or name in words(source)) and not each.generated]


def _personal(call: Call, table: Relation) -> list[str]:
    """Of a profile or a post, only what is plainly private. Of anything else, all but its name and the like."""
    people = call.cast.bench.people
    keys = {*people.columns(table), *table.columns_in("pf")}
    is_for_show = table in people.profiles or vocabulary.is_public_table(table.bare)

    def is_telling(name: str) -> bool:
        is_harmless = is_for_show or vocabulary.is_for_display(name) or vocabulary.is_right(name)
        return vocabulary.is_private_column(name) or not is_harmless

    plain = (name for name in _named(call, table) if name not in keys and table.columns[name].type.category in "SNU")
    return list(filter(is_telling, plain))


def _secret(call: Call, target: Target) -> list[str]:
    """Of a table that is nobody's, such as one of settings."""
    if vocabulary.is_address(call.function.bare) or vocabulary.says_it_is_public(call.function.bare):
        return []
    keeps_secrets = any(map(vocabulary.is_secret, (target.table.bare, *map(str, target.row.values()))))
    columns = _named(call, target.table)
    return [name for name in columns if vocabulary.is_secret(name) or (keeps_secrets and vocabulary.is_value(name))]


def _shows(call: Call, target: Target, name: str, said: str) -> bool:
    """Another value is put there, and must come out."""
    bench, table = call.cast.bench, target.table
    column, old = table.columns[name], target.row[name]
    if old in call.given or (old and column.type.category == "S" and old not in said):
        return False
    for value in islice((each for each in bench.maker.options(table, column, n=27_183) if len(each) > 4), 1):
        with bench.session.undone():
            bench.session.force(table.update({name: value}, target.where))
            return value not in said and value in str(bench.session.probe(call.statement, call.actor).rows)
    return False


def _is_published(call: Call, target: Target, shown: list[str]) -> bool:
    """Its name says so, or there is a state, such as a draft, in which it withholds them."""
    bench = call.cast.bench
    if any(map(vocabulary.is_private_column, shown)):
        return False
    compared = words(" ".join(re.findall(_CONDITIONS, call.calls.source)))
    for cell, values in choices(bench, call.function.source, bench.people.owner).items():
        for value in values[1:] if cell.column in compared and vocabulary.is_about_visibility(cell.column) else ():
            with bench.session.undone():
                arrange(bench, {cell: value})
                said = str(bench.session.probe(call.statement, call.actor).rows)
                if not any(_shows(call, target, name, said) for name in shown):
                    return True
    return vocabulary.says_it_is_public(call.function.bare)
