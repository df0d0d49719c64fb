"""Go after the owner's rows directly: read, change and delete them, forge one, and put one into their tenant."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from handrail.postgres.flaws import Flaw
from handrail.postgres.isolation import vocabulary
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.deeds import Deed, Target, attempt, equals, insertion, may_try
from handrail.postgres.isolation.fixes import policy_fix
from handrail.postgres.isolation.intent import admitting, is_public
from handrail.postgres.isolation.ownership import Link
from handrail.postgres.objects import COMMANDS, Relation
from handrail.postgres.session import Actor

VERBS = {"select": "read", "insert": "forge", "update": "change", "delete": "delete"}


@dataclass(frozen=True)
class Leak:
    deed: Deed
    conditions: Callable[[], Iterable[str]]  # that a fix may add to the policy


def table_flaws(cast: Cast, table: Relation) -> Iterator[Flaw]:
    if not (target := Target.owners(cast.bench, table)):
        return
    if not cast.ownership.is_owned(table):
        yield from as_flaws(cast, target, list(_of_nobodys(cast, target)))
        return
    leaks = []
    for command in COMMANDS:
        deeds = (attempt(cast.bench, target, actor, command) for actor in cast.outsiders(table))
        if deed := next((each for each in deeds if each and _is_wrong(cast, target, each)), None):
            words = f"{VERBS[command]} another's rows"
            leaks.append(Leak(replace(deed, words=words), lambda: cast.ownership.conditions(table, table.sql)))
    for link in cast.ownership.parents(table):
        leaks += _intrusions(cast, target, link)
    if not leaks:
        leaks += _handing_over(cast, target)
    yield from as_flaws(cast, target, leaks)


def as_flaws(cast: Cast, target: Target, leaks: list[Leak]) -> Iterator[Flaw]:
    """What one fix closes is one finding, and each fix builds on those before it."""
    bench, table = cast.bench, target.table
    scripts = {
        deed: cast.script(deed.statement, deed.actor, table, first=deed.first, asleep=deed.is_asleep)
        for deed in (each.deed for each in leaks)
    }
    flaws = []
    with bench.session.undone():
        while leaks:
            first, *others = leaks
            deed, policies = first.deed, admitting(bench, table, first.deed)
            owners = next(filter(None, (attempt(bench, target, actor, deed.command) for actor in cast.owners)), None)
            owners = owners if cast.ownership.is_owned(table) else None
            if fix := policy_fix(cast, table, deed, first.conditions(), owners):
                bench.session.attempt(fix)
            leaks = [each for each in others if not fix or each.deed.works(bench)]
            closed = [deed, *(each.deed for each in others if each not in leaks)]
            deeds = tuple(f"{who(cast, each.actor)} can {each.words}" for each in closed)
            message = f"{_joined(cast, closed)}, by policy {', '.join(each.name for each in policies)}"
            actor, name = deed.actor, policies[0].name if policies else None
            flaw = Flaw("isolation", table.name, message, actor.role, actor.user, deed.statement, fix, name)
            flaws.append(replace(flaw, script=scripts[deed], deeds=deeds))
    return iter(flaws)


def who(cast: Cast, actor: Actor) -> str:
    if actor.user is None:
        return "an anonymous caller"
    return "a user with rows of their own" if actor.user == cast.bench.people.other else "any user"


def _joined(cast: Cast, deeds: list[Deed]) -> str:
    """As in "any user can read, change and delete another's rows"."""
    groups: dict[tuple[str, str], list[str]] = {}
    for deed in deeds:
        verb, _, rest = deed.words.partition(" ")
        groups.setdefault((who(cast, deed.actor), rest), []).append(verb)
    listed = {key: " and ".join(filter(None, (", ".join(verbs[:-1]), verbs[-1]))) for key, verbs in groups.items()}
    return "; ".join(f"{person} can {verbs} {rest}" for (person, rest), verbs in listed.items())


def _of_nobodys(cast: Cast, target: Target) -> Iterator[Leak]:
    """Its rows may be for all who are signed in, unless they are what people have sent through a form."""
    bench, table = cast.bench, target.table
    takes_entries = any(each.command == "insert" for each in table.policies)
    is_form = takes_entries and any(attempt(bench, target, actor, "insert") for actor in cast.anonymous)
    for command in ("select", "update", "delete"):
        deeds = (attempt(bench, target, actor, command) for actor in (*cast.anonymous, *cast.strangers * is_form))
        for deed in islice(filter(None, deeds), 1):
            is_private = is_form or any(map(vocabulary.is_private_column, table.columns))
            if command != "select" or (is_private and not is_public(cast, target, deed)):
                yield Leak(replace(deed, words=f"{VERBS[command]} any row"), tuple)


def _is_wrong(cast: Cast, target: Target, deed: Deed) -> bool:
    table, ownership = target.table, cast.ownership
    if deed.command == "select":
        return not is_public(cast, target, deed)
    column = ownership.user_column(table)
    if deed.command != "insert":
        return True
    if ownership.is_tenant(table):  # a new and empty one takes nothing from anybody
        return False
    # A form that anyone may send, and that nobody reads back, harms nobody by naming a user.
    is_read_back = any(attempt(cast.bench, target, actor, "select") for actor in cast.owners)
    return column is not None and (table.columns[column].required or is_read_back)


def _handing_over(cast: Cast, target: Target) -> Iterator[Leak]:
    """Where a row has one user and nothing else to belong to, renaming that is as good as forging it."""
    bench, table = cast.bench, target.table
    users = bench.people.columns(table)
    if len(users) != 1 or cast.ownership.tenant_of(table) or users[0] in table.columns_in("p"):
        return
    theirs = equals(table, users[0], bench.people.owner)
    for actor in (each for each in cast.neighbours if users[0] in may_try(bench, table, each, "update")):
        statement, watched = (
            table.update({users[0]: bench.people.owner}),
            f"select count(*) from {table.sql} where {theirs}",
        )
        deed = Deed("update", actor, statement, watched, words="put one of them under another's name")
        if deed.works(bench) and _owner_sees(cast, table, deed, theirs):
            yield Leak(deed, lambda: cast.ownership.conditions(table, table.sql))


def _intrusions(cast: Cast, target: Target, link: Link) -> Iterator[Leak]:
    """A row of the caller's own, under a parent that is the owner's, where the owner then sees it."""
    bench, table, ownership = cast.bench, target.table, cast.ownership
    parent, key = Target.owners(bench, link.parent), target.row[link.column]
    is_invitation = vocabulary.is_invitation(table.bare) and ownership.is_tenant(link.parent)
    if not (parent and key) or (vocabulary.is_request(table.bare.rpartition("_")[2]) and not is_invitation):
        return
    if ownership.is_membership(table):
        return  # that is a way to gain rights
    under = equals(table, link.column, key)

    def leak(deed: Deed, words: str) -> Leak:
        words = f"{words} another's {link.parent.name}"
        return Leak(replace(deed, words=words), lambda: ownership.conditions_on(link, table.sql))

    def is_hidden(actor: Actor) -> bool:
        return not attempt(bench, parent, actor, "select")

    added = None
    for actor in (each for each in cast.outsiders(table) if may_try(bench, table, each, "insert")):
        own = dict.fromkeys(bench.people.columns(table), actor.user)
        own |= {"email": f"{actor.user}@example.com"} if is_invitation and "email" in table.columns else {}
        added = insertion(bench, target, actor, target.new_row() | own, under)
        is_form = actor.user is None and not may_try(bench, table, actor, "select") and not own
        if added and not is_form and is_hidden(actor) and (is_invitation or _owner_sees(cast, table, added, under)):
            yield leak(added, "add a row to")
            break
        if added:
            return  # it is open to all by design, so there is nothing to gain by moving a row there
    for actor in (each for each in cast.neighbours if link.column in may_try(bench, table, each, "update")):
        moved = Deed(
            "update", actor, table.update({link.column: key}), f"select count(*) from {table.sql} where {under}"
        )
        is_closed = ownership.is_tenant(link.parent) and not added
        if moved.works(bench) and (is_closed or is_hidden(actor)) and _owner_sees(cast, table, moved, under):
            yield leak(moved, "move a row into")
            break


def _owner_sees(cast: Cast, table: Relation, deed: Deed, under: str) -> bool:
    session, query = cast.bench.session, f"select from {table.sql} where {under}"
    with session.undone():
        if deed.first:
            session.force(deed.first)
        before = [session.probe(query, actor).count for actor in cast.owners]
        session.attempt(deed.statement, deed.actor)
        return [session.probe(query, actor).count for actor in cast.owners] != before
