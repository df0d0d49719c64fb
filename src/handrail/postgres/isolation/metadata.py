"""Claim a right in the metadata that a user writes: in their token, or when they sign up."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from handrail.postgres.flaws import Flaw
from handrail.postgres.isolation import fixes, vocabulary
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.stakes import MOST_VALUES, Move, Stakes, ranks_in
from handrail.postgres.objects import Function, Relation, words
from handrail.postgres.session import Actor, Row

_METADATA = r"(?i)(?:raw_user_meta_data|user_metadata)(?:'(?:::text)?)?\)*(?:::jsonb?)?\s*(?:->>?\s*'|,)(\w+)"


def _metadata(cast: Cast, source: str, rules: str) -> Iterator[tuple[str, str]]:
    """Each key that the source reads, with JSON that claims something under it."""
    copies = re.findall(r"(?i)(\w+)(?:\s+jsonb?)?\s*:?=\s*(?:coalesce\()?new\.raw_user_meta_data\b(?!\s*->)", source)
    through_copies = (key for name in copies for key in re.findall(rf"\b{name}\s*->>?\s*'(\w+)", source))
    bench, keys = cast.bench, list(dict.fromkeys((*re.findall(_METADATA, source), *through_copies)))
    tenants = [each for each in bench.catalog.tables if cast.ownership.is_tenant(each) and each.key]
    ids = [(bench.population.row(each, bench.people.owner) or {}).get(each.key[0]) for each in tenants]
    ranks = [each for each in ranks_in(rules) if each not in keys]
    for key in keys:
        is_id = key.lower().endswith("id") or vocabulary.is_tenant(key)
        values: list[object] = [*filter(None, ids), bench.people.owner] if is_id else []
        values += [True, *ranks[: MOST_VALUES * 2], 30_000, ranks[:MOST_VALUES]] if not is_id else []
        yield from ((key, json.dumps({key: value})) for value in values)


def by_claiming(cast: Cast, actor: Actor) -> Iterator[Flaw]:
    """Supabase lets a user write their own `user_metadata`, and copies it into their token."""
    bench, users = cast.bench, cast.bench.people.table
    if not (users and "raw_user_meta_data" in users.columns):
        return
    for table in (each for each in bench.catalog.tables if each.secured and each.policies):
        text = cast.ownership.rules(table)[0]
        if not re.search(_METADATA, text):
            continue
        stakes = Stakes(cast, tables=[table])
        before = stakes.within_reach(actor)
        moves = (
            Move(f"claim {claim} in their user_metadata", statement, replace(actor, metadata=claim), is_platforms=True)
            for _, claim in _metadata(cast, text, text)
            for statement in [
                users.update({"raw_user_meta_data": claim}, bench.population.where(users, bench.people.stranger))
            ]
        )
        flaws = (
            stakes.flaw(table.name, "any user", each, before, partial(_trusting_the_app, cast, table)) for each in moves
        )
        yield from islice(filter(None, flaws), 1)


def _trusting_the_app(cast: Cast, table: Relation) -> Iterator[str]:
    """Only the server can write `app_metadata`."""
    bench, named = cast.bench, words(cast.ownership.rules(table)[0])
    policies = (each for each in table.policies if re.search(_METADATA, each.condition))
    steps = [fixes.altered(table, each, *fixes.clauses(bench, table, each)) for each in policies]
    steps += (
        _definition(cast, each)
        for each in bench.catalog.functions
        if each.bare in named and re.search(_METADATA, each.source)
    )
    yield " ".join(steps).replace("user_metadata", "app_metadata").replace("raw_user_meta", "raw_app_meta")


def by_signing_up(cast: Cast, actor: Actor) -> Iterator[Flaw]:
    bench, users = cast.bench, cast.bench.people.table
    if not (users and "raw_user_meta_data" in users.columns):
        return
    newcomer = replace(actor, user=bench.people.nobody)

    def signing_up(claim: str) -> Move:
        row: Row = {"id": newcomer.user, "email": f"{newcomer.user}@example.com", "raw_user_meta_data": claim}
        statement = users.insert({name: value for name, value in row.items() if name in users.columns})
        return Move(f"sign up with the metadata {claim}", statement, newcomer, is_platforms=True)

    for function in (each for each in bench.catalog.functions if each.oid in users.triggers):
        source, written = bench.catalog.reach(function.source)
        stakes = Stakes(cast, *(each for each in written if each is not users))
        claims = list(_metadata(cast, source, stakes.text)) if stakes.matter else []
        before = set(stakes.gains(signing_up("{}"), set())) | stakes.within_reach(actor) if claims else set()
        for key, claim in (each for each in claims if not vocabulary.is_for_display(each[0])):
            remedy = re.sub(rf"[\w.]+(?=\s*->>?\s*'{key}')", "new.raw_app_meta_data", _definition(cast, function))
            if flaw := stakes.flaw(function.name, "anyone", signing_up(claim), before, partial(iter, [remedy])):
                yield flaw
                break


def _definition(cast: Cast, function: Function) -> str:
    return f"{str(cast.bench.session.value('select pg_get_functiondef(%s)', function.oid)).strip()};"
