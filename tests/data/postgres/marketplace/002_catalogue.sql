create domain public.amount as numeric(12,2) check (value >= 0);
create type public.listing_status as enum ('draft', 'active', 'archived');

create table public.categories (
  id bigint generated always as identity primary key,
  parent_id bigint references public.categories,
  name text not null unique
);
alter table public.categories enable row level security;

insert into public.categories (name) values ('Home'), ('Art');

create table public.shops (
  id uuid primary key default gen_random_uuid(),
  owner_id uuid not null default auth.uid() references public.profiles,
  name text not null,
  handle text not null unique check (handle ~ '^[a-z0-9_]{3,20}$'),
  verified boolean not null default false
);
alter table public.shops enable row level security;

create table public.listings (
  id uuid primary key default gen_random_uuid(),
  shop_id uuid not null references public.shops,
  category_id bigint not null references public.categories,
  title text not null,
  price public.amount not null check (price > 0),
  stock int not null default 0 check (stock >= 0),
  status public.listing_status not null default 'draft',
  tags text[] not null default '{}',
  search tsvector generated always as (to_tsvector('english', title)) stored
);
alter table public.listings enable row level security;

create table public.favourites (
  user_id uuid not null default auth.uid() references public.profiles,
  listing_id uuid not null references public.listings,
  primary key (user_id, listing_id)
);
alter table public.favourites enable row level security;

create table private.payout_accounts (
  shop_id uuid primary key references public.shops,
  iban text not null check (iban ~ '^[A-Z]{2}[0-9A-Z]{13,32}$')
);
alter table private.payout_accounts enable row level security;

create or replace function private.owns_shop(p_shop uuid) returns boolean
language sql stable set search_path = '' as $$
select exists (select from public.shops where id = p_shop and owner_id = auth.uid())
$$;
revoke all on function private.owns_shop(p_shop uuid) from public;
grant execute on function private.owns_shop(p_shop uuid) to authenticated;

create policy "select as anon, authenticated" on public.profiles for select to anon, authenticated
  using (true);
grant select on public.profiles to anon, authenticated;
create policy "select as anon, authenticated" on public.categories for select to anon, authenticated
  using (true);
grant select on public.categories to anon, authenticated;
create policy "select as anon, authenticated" on public.shops for select to anon, authenticated
  using (true);
grant select on public.shops to anon, authenticated;
create policy "insert as authenticated" on public.shops for insert to authenticated
  with check (owner_id = (select auth.uid()));
grant insert (name, handle) on public.shops to authenticated;
create policy "update as authenticated" on public.shops for update to authenticated
  using (owner_id = (select auth.uid()));
grant update (name) on public.shops to authenticated;
create policy "select as anon" on public.listings for select to anon
  using (status = 'active');
grant select on public.listings to anon;
create policy "select as authenticated" on public.listings for select to authenticated
  using (status = 'active' or private.owns_shop(shop_id));
grant select on public.listings to authenticated;
create policy "insert as authenticated" on public.listings for insert to authenticated
  with check (private.owns_shop(shop_id));
grant insert on public.listings to authenticated;
create policy "update as authenticated" on public.listings for update to authenticated
  using (private.owns_shop(shop_id));
grant update (title, price, stock, status, tags, category_id) on public.listings to authenticated;
create policy "select as authenticated" on public.favourites for select to authenticated
  using (user_id = (select auth.uid()));
grant select on public.favourites to authenticated;
create policy "insert as authenticated" on public.favourites for insert to authenticated
  with check (user_id = (select auth.uid()));
grant insert on public.favourites to authenticated;
create policy "delete as authenticated" on public.favourites for delete to authenticated
  using (user_id = (select auth.uid()));
grant delete on public.favourites to authenticated;
