"""Ways round row-level security: a table without it, a role that is exempt from it, a partition, a view."""

from collections.abc import Iterator

from handrail.postgres.bench import Bench
from handrail.postgres.checks.exercise import plain_statement
from handrail.postgres.flaws import Flaw, Undecided
from handrail.postgres.isolation import vocabulary
from handrail.postgres.objects import COMMANDS, Relation, words
from handrail.postgres.people import needs_claim
from handrail.postgres.session import Actor
from handrail.postgres.situations import arrange, situations

_SITUATIONS = 25


def detours(bench: Bench) -> Iterator[Flaw]:
    for table in bench.catalog.tables:
        if flaw := _exempt(bench, table) if table.secured else _unsecured(bench, table):
            yield flaw
    for view in bench.catalog.views:
        reached = bench.catalog.reach(view.source)[1] if view.own else []
        tables = [each for each in reached if each.secured or each is bench.people.table]
        if owners := [each for each in (view, *reached) if not (each.is_table or each.invoker)] if tables else []:
            flaws = (flaw for role in bench.roles for flaw in _through(bench, view, owners, tables, role))
            if flaw := min(flaws, key=lambda each: isinstance(each, Undecided), default=None):
                yield flaw


def _openings(bench: Bench, relation: Relation) -> Iterator[tuple[Actor, str, str]]:
    for command in COMMANDS:
        for role in bench.roles:
            if columns := bench.usable(role, relation, command):
                statement = plain_statement(bench, relation, command, columns)
                yield bench.actor(role, bench.people.stranger), command, statement


def _unsecured(bench: Bench, table: Relation) -> Flaw | None:
    fix = f"alter table {table.sql} enable row level security;"
    openings = list(_openings(bench, table))
    if table.policies:
        actor, _, statement = openings[0] if openings else (Actor(bench.roles[0]), "", f"select * from {table.sql}")
        message = f"row-level security is off, so policy {', '.join(each.name for each in table.policies)} is ignored"
        return Flaw("policies", table.name, message, actor.role, actor.user, statement, fix, table.policies[0].name)
    family = (*bench.catalog.ancestors(table), *bench.catalog.descendants(table))
    guarded = next((each for each in family if each.secured), None)
    for actor, command, statement in openings:
        if guarded:
            reason = f"which goes round the policies of {guarded.name}"
            fix = f"revoke all on {table.sql} from {bench.holders(actor.role, table)};"
        elif bench.people.columns(table) or _belongs_to_hidden(bench, table, actor):
            reason = "and its rows belong to users"
        elif actor.user is None and command in ("update", "delete"):
            reason = "without signing in"
        elif command == "select" and (secret := _secret_among(bench.usable(actor.role, table, command), table)):
            reason = f"with its {secret}"
        else:
            continue
        message = f"it has no row-level security: {actor.role} may {command} any row, {reason}"
        return Flaw("policies", table.name, message, actor.role, actor.user, statement, fix)
    return None


def _secret_among(columns: list[str], table: Relation) -> str | None:
    keeps_them = vocabulary.is_secret(table.bare)
    values = (name for name in columns if keeps_them and name in ("key", "value"))
    texts = (name for name in columns if table.columns[name].type.category == "S")
    return next((name for name in texts if vocabulary.is_secret(name)), next(values, None))


def _belongs_to_hidden(bench: Bench, table: Relation, actor: Actor) -> bool:
    """As the lines of an order do, if the actor may not see the order."""
    for key in table.constraints_of("f"):
        parent = bench.catalog.relations.get(key.target)
        if parent and parent.secured and parent.policies and parent not in bench.population.shared:
            with bench.session.undone():
                bench.open_up(actor.role, parent)
                if not bench.session.attempt(f"select from {parent.sql} limit 1", actor).count:
                    return True
    return False


def _exempt(bench: Bench, table: Relation) -> Flaw | None:
    for role in bench.roles:
        is_active = bench.session.probe(f"select row_security_active({table.oid})", Actor(role)).rows != [(False,)]
        for actor, _, statement in () if is_active else _openings(bench, table):
            if actor.role == role:
                query = "select rolsuper or rolbypassrls from pg_roles where rolname = %s"
                reason, fix = "it owns the table", f"alter table {table.sql} force row level security;"
                if bench.session.value(query, role):
                    reason, fix = "it bypasses them all", f"alter role {bench.quoted(role)} nosuperuser nobypassrls;"
                message = f"no policy applies to {role}, since {reason}"
                return Flaw("policies", table.name, message, role, actor.user, statement, fix)
    return None


def _through(bench: Bench, view: Relation, owners: list[Relation], tables: list[Relation], role: str) -> Iterator[Flaw]:
    """`owners` are the views on the way that run with their owner's rights."""
    actor = bench.actor(role, bench.people.stranger)
    fix = " ".join(f"alter view {each.sql} set (security_invoker = true);" for each in owners)
    if any(each.kind == "m" for each in owners):
        fix = f"revoke all on {view.sql} from {bench.holders(role, view)};"
    names = ", ".join(each.name for each in tables)
    if columns := bench.usable(role, view, "select"):
        statement = plain_statement(bench, view, "select", columns)
        leaks = _leaks(bench, view, owners, tables, actor, statement)
        if leaks and not _is_a_card(bench, view, tables, actor, statement):
            message = f"it runs with its owner's rights, and shows {role} rows of {names} that no policy would"
            yield Flaw("policies", view.name, message, role, actor.user, statement, fix)
        elif leaks is None:
            message = (
                f"it runs with its owner's rights and shows no row to anyone; add rows of {names} to the seed file"
            )
            yield Undecided("policies", view.name, message, role, actor.user, statement, fix)
    for statement in _writes(bench, view, tables, role) if view.kind == "v" else ():
        if not view.triggers and _changes_others(bench, tables, actor, statement):
            message = f"it runs with its owner's rights, and lets {role} write rows of {names} that no policy would"
            yield Flaw("policies", view.name, message, role, actor.user, statement, fix)
    giver = bench.actor(role, bench.people.other)
    for table in tables if giver.user and view.kind == "v" and not view.triggers else ():
        for name in set(bench.people.columns(table)[:1]) & set(bench.usable(role, view, "update")):
            statement = view.update(gift := {name: bench.people.newcomer})
            if bench.session.probe(statement, giver).count and _is_refused(bench, table, table.update(gift), giver):
                message = f"it has no check option, and lets {role} hand rows of {table.name} to another user"
                yield Flaw("policies", view.name, message, role, giver.user, statement, fix)


def _is_a_card(bench: Bench, view: Relation, tables: list[Relation], actor: Actor, statement: str) -> bool:
    """It shows nothing private, and only of rows whose owners have chosen that."""
    is_narrow = all(len(view.columns) < len(each.columns) for each in tables)
    if not is_narrow or any(map(vocabulary.is_private_column, words(view.source.partition("WHERE")[0]))):
        return False
    shows = set()
    for situation in situations(bench, view.source, _SITUATIONS):
        chosen = {cell: value for cell, value in situation.items() if vocabulary.is_opting_in(cell.column)}
        with bench.session.undone():
            arrange(bench, chosen, bench.people.owner, bench.people.other, bench.people.newcomer)
            bench.refresh([view])
            shows.add(bool(bench.session.probe(statement, actor).rows))
    return len(shows) == 2


def _is_refused(bench: Bench, table: Relation, statement: str, actor: Actor) -> bool:
    with bench.session.undone():
        bench.open_up(actor.role, table)
        return bench.session.attempt(statement, actor).count <= 0


def _leaks(
    bench: Bench, view: Relation, owners: list[Relation], tables: list[Relation], actor: Actor, statement: str
) -> bool | None:
    """None if the view was never seen to have a row."""
    has_rows = needs_claim(view.source)  # then it is meant to show the probes nothing
    for situation in situations(bench, view.source, _SITUATIONS):
        with bench.session.undone():
            arrange(bench, situation)
            bench.refresh(owners)
            shown = bench.session.probe(statement, actor)
            has_rows = has_rows or not shown.ok or bench.shows_rows(view)
            if shown.rows and shown.seen == bench.session.probe(statement, actor).seen:
                bench.hide(actor, tables)
                bench.refresh(owners)
                if bench.session.attempt(statement, actor).seen != shown.seen:
                    return True
            elif shown.rows:  # it differs each time, so only the number of rows can tell
                bench.hide(actor, tables)
                if bench.session.attempt(statement, actor).count < shown.count:
                    return True
    return False if has_rows else None


def _writes(bench: Bench, view: Relation, tables: list[Relation], role: str) -> Iterator[str]:
    for table in tables:
        theirs = bench.population.row(table, bench.people.owner) or {}
        for name in [name for name in bench.usable(role, view, "update") if name in theirs][:8]:
            for value in [each for each in bench.maker.options(table, table.columns[name]) if each != theirs[name]][:1]:
                yield view.update({name: value})
        if columns := bench.usable(role, view, "insert"):
            yield view.insert({name: value for name, value in bench.new_row(table).items() if name in columns})
    if bench.usable(role, view, "delete"):
        yield f"delete from {view.sql}"


def _changes_others(bench: Bench, tables: list[Relation], actor: Actor, statement: str) -> bool:
    """Whether it touches a row of another user, on a table where the actor's own policies would not let them."""
    command = statement.split()[0]
    for effect in bench.session.observe(statement, actor)[1]:
        table = next((each for each in tables if each.sql == effect.table), None)
        rows = (*effect.old, *effect.new)
        if table and not all(actor.user and actor.user in row.values() for row in rows):
            with bench.session.undone():
                bench.open_up(actor.role, table)
                direct = bench.session.attempt(plain_statement(bench, table, command), actor)
            if not table.secured or direct.code == "42501" or (direct.ok and direct.count < len(effect.old)):
                return True
    return False
