"""Schemas for the Postgres tests and benchmark."""

NOTES = """
create table public.notes (id bigserial primary key, user_id uuid not null references auth.users, body text not null);
alter table public.notes enable row level security;
create policy own on public.notes for select to authenticated using (user_id = auth.uid());
"""
GRANT = "grant select on public.notes to authenticated;"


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
