create table public.orgs (id uuid primary key default gen_random_uuid(), name text);
create table public.members (
  org_id uuid not null references public.orgs, user_id uuid not null references auth.users,
  role text not null default 'member' check (role in ('admin', 'member')), primary key (org_id, user_id)
);
create table public.bills (id bigint generated always as identity primary key, org_id uuid not null references public.orgs, total int, memo text);
create table public.memos (id uuid primary key default gen_random_uuid(), user_id uuid not null references auth.users, body text);
alter table public.orgs enable row level security;
alter table public.members enable row level security;
alter table public.bills enable row level security;
alter table public.memos enable row level security;
create function public.is_in(org uuid, rank text default null) returns boolean language sql stable security definer set search_path = ''
  as $$ select exists (select from public.members where org_id = org and user_id = auth.uid() and role = coalesce(rank, role)) $$;
create policy see on public.orgs for select using (public.is_in(id));
create policy see on public.members for select using (public.is_in(org_id));
create policy see on public.bills for select using (public.is_in(org_id));
create policy remove on public.bills for delete using (public.is_in(org_id, 'admin'));
create policy own on public.memos using (user_id = auth.uid());
