create type public.order_status as enum ('pending', 'paid', 'shipped', 'delivered', 'cancelled');
create sequence public.order_number start 10000;

create table public.addresses (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null default auth.uid() references public.profiles,
  line1 text not null,
  country char(2) not null check (country ~ '^[A-Z]{2}$')
);
alter table public.addresses enable row level security;

create table public.cart_items (
  user_id uuid not null default auth.uid() references public.profiles,
  listing_id uuid not null references public.listings,
  quantity int not null check (quantity between 1 and 99),
  primary key (user_id, listing_id)
);
alter table public.cart_items enable row level security;

create table public.orders (
  id uuid primary key default gen_random_uuid(),
  number bigint not null unique default nextval('public.order_number'),
  buyer_id uuid not null references public.profiles,
  shop_id uuid not null references public.shops,
  ship_to jsonb not null,
  status public.order_status not null default 'pending',
  total public.amount not null default 0,
  tracking text,
  created_at timestamptz not null default now(),
  check (status not in ('shipped', 'delivered') or tracking is not null)
);
alter table public.orders enable row level security;

create table public.order_items (
  order_id uuid not null references public.orders,
  listing_id uuid not null references public.listings,
  quantity int not null check (quantity > 0),
  unit_price public.amount not null,
  primary key (order_id, listing_id)
);
alter table public.order_items enable row level security;

create table private.payments (
  order_id uuid primary key references public.orders,
  provider_ref text not null unique,
  created_at timestamptz not null default now()
);
alter table private.payments enable row level security;

create table public.reviews (
  id bigint generated always as identity primary key,
  order_id uuid not null,
  listing_id uuid not null,
  author_id uuid not null default auth.uid() references public.profiles,
  rating smallint not null check (rating between 1 and 5),
  body text,
  unique (order_id, listing_id),
  foreign key (order_id, listing_id) references public.order_items
);
alter table public.reviews enable row level security;

create policy "select as authenticated" on public.addresses for select to authenticated
  using (user_id = (select auth.uid()));
grant select on public.addresses to authenticated;
create policy "insert as authenticated" on public.addresses for insert to authenticated
  with check (user_id = (select auth.uid()));
grant insert on public.addresses to authenticated;
create policy "update as authenticated" on public.addresses for update to authenticated
  using (user_id = (select auth.uid()));
grant update on public.addresses to authenticated;
create policy "delete as authenticated" on public.addresses for delete to authenticated
  using (user_id = (select auth.uid()));
grant delete on public.addresses to authenticated;
create policy "select as authenticated" on public.cart_items for select to authenticated
  using (user_id = (select auth.uid()));
grant select on public.cart_items to authenticated;
create policy "insert as authenticated" on public.cart_items for insert to authenticated
  with check (user_id = (select auth.uid()));
grant insert on public.cart_items to authenticated;
create policy "update as authenticated" on public.cart_items for update to authenticated
  using (user_id = (select auth.uid()));
grant update on public.cart_items to authenticated;
create policy "delete as authenticated" on public.cart_items for delete to authenticated
  using (user_id = (select auth.uid()));
grant delete on public.cart_items to authenticated;
create policy "select as authenticated" on public.orders for select to authenticated
  using (buyer_id = (select auth.uid()) or private.owns_shop(shop_id));
grant select on public.orders to authenticated;
create policy "select as authenticated" on public.order_items for select to authenticated
  using (exists (select from public.orders o where o.id = order_id));
grant select on public.order_items to authenticated;
create policy "select as anon, authenticated" on public.reviews for select to anon, authenticated
  using (true);
grant select (id, listing_id, author_id, rating, body) on public.reviews to anon, authenticated;
create policy "insert as authenticated" on public.reviews for insert to authenticated
  with check (author_id = (select auth.uid()) and exists (select from public.orders o where o.id = order_id and o.buyer_id = (select auth.uid()) and o.status = 'delivered'));
grant insert (order_id, listing_id, rating, body) on public.reviews to authenticated;
create policy "update as authenticated" on public.reviews for update to authenticated
  using (author_id = (select auth.uid()));
grant update (rating, body) on public.reviews to authenticated;
grant all on all tables in schema public, private to service_role;
