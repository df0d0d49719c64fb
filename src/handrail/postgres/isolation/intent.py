"""Whether a row that an outsider can read is public by design."""

import re

from handrail.postgres.bench import Bench
from handrail.postgres.isolation import vocabulary
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.deeds import Deed, Target, attempt
from handrail.postgres.objects import Policy, Relation
from handrail.postgres.situations import Cell, arrange, situations

_SITUATIONS = 14
_SIGNED_IN = r"(?i)\(*\s*(?:select )?auth\.uid\(\)(?: as uid)?\)* is not null"
_IDENTITY = (
    r"(?i)auth\.(?:uid|email)\(|->>? '(?:sub|email)'|current_setting\((?!'request\.jwt\.claim\.role)|current_user"
)


def goes_by_caller(bench: Bench, policy: Policy) -> bool:
    """It asks who the caller is, and not merely whether they are signed in."""
    text = bench.catalog.reach(policy.condition)[0]
    own = "\n".join(line for line in text.split("\n") if "request.jwt.claims', true), '')::jsonb" not in line)
    return bool(re.search(_IDENTITY, re.sub(_SIGNED_IN, "", own.replace("(auth.jwt() ->> 'sub')::uuid", ""))))


def admitting(bench: Bench, table: Relation, deed: Deed) -> list[Policy]:
    """The policies that would each let it through alone."""
    covering = [each for each in table.policies if each.permissive and each.covers(deed.actor.role, deed.command)]
    found = []
    for policy in covering if covering[1:] else ():
        with bench.session.undone():
            for other in (each for each in covering if each is not policy):
                bench.session.attempt(f"drop policy {other.sql} on {table.sql}")
            found += [policy] if deed.works(bench) else []
    return found or covering


def is_public(cast: Cast, target: Target, deed: Deed) -> bool:
    bench, table = cast.bench, target.table
    policies = admitting(bench, table, deed)
    if is_published(cast, table, deed, policies) or _follows_its_parent(cast, table, deed, policies):
        return True
    is_advert = vocabulary.is_public_table(table.bare) and table not in bench.people.profiles
    private = filter(vocabulary.is_private_column, bench.usable(deed.actor.role, table, "select"))
    if any(not (is_advert and vocabulary.is_contact(name)) for name in private):
        return False
    others = [each for each in table.policies if each not in policies and each.permissive]
    narrower = [each for each in others if each.command in ("select", "all") and keeps_to_owner(cast, table, each)]
    is_declared = all(vocabulary.says_it_is_public(each.name) for each in policies)
    if any(goes_by_caller(bench, each) for each in policies):
        return False
    has_a_switch = any(
        vocabulary.is_a_switch(name) and each.type.category in "BE" for name, each in table.columns.items()
    )
    if has_a_switch or _sounds_private(table):  # its owner may think that it is off
        return False
    if vocabulary.is_public_table(table.bare):
        return is_declared or not any(each.command == "select" for each in narrower)
    tenant = cast.ownership.tenant_of(table)
    is_tenants = tenant is not None and tenant is not table and vocabulary.is_tenant(tenant.bare)
    return is_declared or not (narrower or is_tenants)


def keeps_to_owner(cast: Cast, table: Relation, policy: Policy) -> bool:
    """As against one for administrators, which says nothing of the row."""
    owning = {*cast.bench.people.columns(table), *(link.column for link in cast.ownership.parents(table)), *table.key}
    is_about_row = any(
        re.search(rf"(?<![\w.])(?:{re.escape(table.bare)}\.)?{re.escape(table.columns[name].sql)}\b", policy.condition)
        for name in owning
    )
    return is_about_row and (goes_by_caller(cast.bench, policy) or bool(cast.ownership.rules(table)[1]))


def _sounds_private(table: Relation) -> bool:
    """The last word decides: `post_reports` are reports, and `message_likes` likes."""
    last = re.split(r"_", table.bare)[-1]
    is_named = vocabulary.is_private_table(table.bare) and not vocabulary.is_public_table(last)
    return is_named and (vocabulary.is_private_table(last) or not vocabulary.is_public_table(table.bare))


def is_published(cast: Cast, table: Relation, deed: Deed, policies: list[Policy]) -> bool:
    """There is a state, such as a draft, in which the row is withheld."""
    bench, source = cast.bench, " ".join(each.condition for each in policies)
    for situation in situations(bench, f"{source} {table.sql}", _SITUATIONS * 3):
        changed = {cell: value for cell, value in situation.items() if _is_a_state(bench, cell)}
        with bench.session.undone():
            arrange(bench, changed)
            if changed and not deed.works(bench):
                return True
    return False


def _is_a_state(bench: Bench, cell: Cell) -> bool:
    """To withhold only what is deleted is to publish all the rest."""
    is_link = cell.column in (*bench.people.columns(cell.table), *cell.table.columns_in("f"))
    return not (is_link or vocabulary.is_about_removal(cell.column))


def _follows_its_parent(cast: Cast, table: Relation, deed: Deed, policies: list[Policy]) -> bool:
    """Then any finding is the parent's."""
    consulted = cast.bench.catalog.reach(" ".join(each.condition for each in policies))[1]
    parents = (
        Target.owners(cast.bench, link.parent) for link in cast.ownership.parents(table) if link.parent in consulted
    )
    return any(parent and attempt(cast.bench, parent, deed.actor, "select") for parent in parents)
