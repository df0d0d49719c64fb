"""Files in Supabase's buckets. A file is its uploader's, and often in a folder named for them or their tenant."""

import re
from collections.abc import Iterator
from dataclasses import replace

from handrail.postgres.flaws import Flaw
from handrail.postgres.isolation import vocabulary
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.deeds import Deed, Target, attempt, equals, insertion, may_try
from handrail.postgres.isolation.intent import admitting, goes_by_caller, is_published
from handrail.postgres.isolation.rows import VERBS, Leak, as_flaws
from handrail.postgres.objects import COMMANDS, Policy, Relation
from handrail.postgres.session import Row, literal
from handrail.postgres.values import strings

OBJECTS = "storage.objects"
_BUCKET = r"bucket_id = (?:ANY \(ARRAY\[(.*?)\]|('(?:[^']|'')*'))"
_ID = "70000000-0000-4000-8000-000000000007"


def storage_flaws(cast: Cast, table: Relation) -> Iterator[Flaw]:
    flaws: list[Flaw] = []
    with cast.bench.session.undone():
        for bucket, is_open in buckets(cast, table).items():
            target = owners_file(cast, table, bucket)
            found = list(as_flaws(cast, target, list(_leaks(cast, target, bucket, is_open=is_open)))) if target else []
            flaws += (each for each in found if each.fix not in [other.fix for other in flaws])
    return iter(flaws)


def buckets(cast: Cast, table: Relation) -> dict[str, bool]:
    """Those that exist or that a policy names, each with whether it is public."""
    named = (name for policy in table.policies for name in _buckets_in(policy))
    query = "select id, coalesce(public, false) from storage.buckets order by 1"
    made_up = [row["id"] for (each, _), row in cast.bench.maker.known.items() if each.name == "storage.buckets"]
    is_seeded = cast.bench.catalog.find("storage.buckets") not in cast.bench.population.shared
    listed = {
        name: is_open for name, is_open in cast.bench.session.attempt(query).rows if not (is_seeded and name in made_up)
    }
    return dict.fromkeys(named, False) | listed


def owners_file(cast: Cast, table: Relation, bucket: str) -> Target | None:
    """It is put where the policies let its owner upload it, and left there."""
    bench, owner, where = cast.bench, cast.bench.people.owner, equals(table, "id", _ID)
    bench.session.force(f"insert into storage.buckets (id, name) values ({literal(bucket)}, {literal(bucket)})")
    rows: list[Row] = [
        {"bucket_id": bucket, "name": name, "owner": owner, "owner_id": owner} for name in _names(cast, table, bucket)
    ]
    fitting = (row for row in rows for actor in cast.owners if bench.session.probe(table.insert(row), actor).ok)
    row = next(fitting, rows[0])
    bench.session.force(f"delete from {table.sql}")
    if not bench.session.force(table.insert(row | {"id": _ID})).ok:
        return None
    return Target(table, where, row, lambda: row | {"name": str(row["name"]).replace("file.", "other.")})


def _names(cast: Cast, table: Relation, bucket: str) -> list[str]:
    bench, owner = cast.bench, cast.bench.people.owner
    text, consulted = bench.catalog.reach(" ".join(each.condition for each in _policies(table, bucket)))
    things = (*consulted, *(link.parent for link in cast.ownership.memberships))
    keys = [(bench.population.row(each, owner) or {}).get(each.key[0]) for each in things if each.key and each.own]
    ids = list(dict.fromkeys((owner, *filter(None, keys))))[:5]
    prefixes = [each for each in strings(text) if re.fullmatch(r"[\w-]+", each) and each != bucket][:4]
    folders = [*ids, *(f"{above}/{each}" for above in (*prefixes, *ids[1:]) for each in ids)]
    return [*(f"{folder}/file.png" for folder in folders), f"{owner}.png"]


def _leaks(cast: Cast, target: Target, bucket: str, *, is_open: bool) -> Iterator[Leak]:
    bench, table = cast.bench, target.table
    personal = [each for each in _policies(table, bucket) if goes_by_caller(bench, each) and _is_about_file(each)]
    conditions = ("(storage.foldername(name))[1] = (select auth.uid())::text", "owner = (select auth.uid())")
    for command in COMMANDS:
        for actor in (*cast.anonymous, *cast.strangers, *cast.neighbours):
            if command != "insert":
                deed = attempt(bench, target, actor, command)
            elif any(re.search(r"\bname\b", each.condition) for each in personal) and may_try(
                bench, table, actor, command
            ):
                deed = insertion(
                    bench, target, actor, target.new_row() | dict.fromkeys(("owner", "owner_id"), actor.user), "true"
                )
            else:
                deed = None
            if deed and (command != "select" or _is_private(cast, target, deed, personal, is_open=is_open)):
                words = "add to another's folder" if command == "insert" else f"{VERBS[command]} another's files"
                yield Leak(replace(deed, words=f"{words} in bucket {bucket}"), lambda: conditions)
                break


def _is_private(cast: Cast, target: Target, deed: Deed, personal: list[Policy], *, is_open: bool) -> bool:
    bucket, policies = str(target.row["bucket_id"]), admitting(cast.bench, target.table, deed)
    if is_open or is_published(cast, target.table, deed, policies):
        return False
    is_declared = all(vocabulary.says_it_is_public(each.name) for each in policies)
    is_for_show = vocabulary.is_public_table(bucket) and (is_declared or "avatar" in bucket or "public" in bucket)
    return (bool(personal) or vocabulary.is_private_table(bucket)) and not is_for_show


def _is_about_file(policy: Policy) -> bool:
    return bool(re.search(r"\b(?:name|owner|owner_id|path_tokens)\b", policy.condition))


def _policies(table: Relation, bucket: str) -> list[Policy]:
    return [each for each in table.policies if bucket in (_buckets_in(each) or [bucket])]


def _buckets_in(policy: Policy) -> list[str]:
    return [name for found in re.findall(_BUCKET, policy.condition) for name in strings("".join(found))]
