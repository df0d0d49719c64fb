create view public.storefront with (security_invoker = true) as
  select l.id, l.title, l.price, s.name as shop, (select round(avg(r.rating), 1) from public.reviews r where r.listing_id = l.id) as rating
  from public.listings l join public.shops s on s.id = l.shop_id where l.status = 'active';
grant select on public.storefront to anon, authenticated;

create view public.shop_sales with (security_invoker = true) as
  select shop_id, count(*) as orders, sum(total) as revenue from public.orders where status <> 'cancelled' and private.owns_shop(shop_id) group by shop_id;
grant select on public.shop_sales to authenticated;

create materialized view private.daily_revenue as
  select created_at::date as day, sum(total) as revenue from public.orders group by 1;
grant select on private.daily_revenue to service_role;
