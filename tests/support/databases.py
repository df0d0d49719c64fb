"""Schemas for the Postgres tests and benchmark."""

from contextlib import contextmanager

from handrail.postgres.migrate import apply
from handrail.postgres.platform import DEFAULT_GRANTS, Platform
from handrail.postgres.scripts import parse_script
from handrail.postgres.server import empty_database
from handrail.service.context import process_environment

NOTES = """
create table public.notes (id bigserial primary key, user_id uuid not null references auth.users, body text not null);
alter table public.notes enable row level security;
create policy own on public.notes for select to authenticated using (user_id = auth.uid());
"""
GRANT = "grant select on public.notes to authenticated;"


@contextmanager
def loaded_on(server, *migrations):
    """A Supabase project with the automatic grants, on a server of its own if none is given."""
    scripts = [parse_script("", text) for text in (DEFAULT_GRANTS, *migrations)]
    with empty_database(server, process_environment()) as dsn:
        for script in (Platform(scripts, "supabase", {"pgcrypto", "uuid-ossp"}, 150000).script(), *scripts):
            apply(dsn, script)
        yield dsn


def application(tables, functions):
    """Half of its tables are a user's, and half a team's. Its definer functions take a row's id or a user's."""
    head = "language sql security definer set search_path = ''"
    steps = [
        "create table teams (id uuid primary key, name text)",
        "create table seats (team_id uuid references teams, user_id uuid references auth.users, "
        "primary key (team_id, user_id))",
        f"create function in_team(team uuid) returns boolean {head} stable as "
        "'select exists (select from public.seats where team_id = team and user_id = auth.uid())'",
        *(f"alter table {name} enable row level security" for name in ("teams", "seats")),
        "create policy see on teams for select to authenticated using (in_team(id))",
        "create policy see on seats for select to authenticated using (in_team(team_id))",
    ]
    for number in range(tables - 2):
        name = f"public.t{number}"
        owner, own = ("team_id uuid not null references teams", "public.in_team(team_id)")
        if number % 2:
            owner, own = "user_id uuid not null references auth.users", "user_id = (select auth.uid())"
        steps += [
            f"create table {name} (id uuid primary key default gen_random_uuid(), {owner}, "
            "title text not null check (length(title) < 80), total int, created_at timestamptz default now())",
            f"alter table {name} enable row level security",
            f"create policy own on {name} to authenticated using ({own})",
        ]
        bodies = (
            f"(p_id uuid) returns text {head} as 'select title from {name} where id = p_id and {own}'",
            f"(p_user uuid) returns bigint {head} as 'select sum(total) from {name} where user_id = p_user and {own}'",
            f"(p_id uuid, t text) returns void {head} as 'update {name} set title = t where id = p_id and {own}'",
            f"(p_id uuid) returns void {head} as 'delete from {name} where id = p_id and {own}'",
        )
        steps += [f"create function f{number}{bodies[number % 4]}"] * (number < functions - 1)
    return ";\n".join(steps)


def large_schema(*, granted):
    """80 tables in a chain of foreign keys, with 141 policies."""
    steps = []
    for number in range(80):
        table, own = f"public.t{number}", "user_id = (select auth.uid())"
        parent = f", parent_id uuid not null references public.t{number - 1}" * bool(number)
        steps += [
            f"create table {table} (id uuid primary key default gen_random_uuid(), "
            f"user_id uuid not null references auth.users, title text not null check (length(title) < 80){parent})",
            f"alter table {table} enable row level security",
            f"create policy read_{number} on {table} for select to authenticated using ({own})",
            *[f"create policy add_{number} on {table} for insert to authenticated with check ({own})"] * (number < 61),
            *[f"grant select, insert on {table} to authenticated"] * granted,
        ]
    return ";\n".join(steps)
