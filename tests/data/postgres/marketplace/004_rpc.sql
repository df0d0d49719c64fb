create or replace function public.checkout(p_shop uuid, p_address uuid) returns uuid
language plpgsql security definer set search_path = '' as $$
declare v uuid;
begin
  insert into public.orders (buyer_id, shop_id, ship_to)
  select user_id, p_shop, jsonb_build_object('line1', line1, 'country', country) from public.addresses where id = p_address and user_id = auth.uid()
  returning id into v;
  if v is null then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  insert into public.order_items
  select v, l.id, c.quantity, l.price from public.cart_items c join public.listings l on l.id = c.listing_id
   where c.user_id = auth.uid() and l.shop_id = p_shop and l.status = 'active';
  if not found then raise exception 'the cart is empty'; end if;
  update public.listings l set stock = l.stock - i.quantity from public.order_items i where i.order_id = v and i.listing_id = l.id;
  update public.orders set total = (select sum(quantity * unit_price) from public.order_items where order_id = v) where id = v;
  delete from public.cart_items where user_id = auth.uid() and listing_id in (select listing_id from public.order_items where order_id = v);
  return v;
end
$$;
revoke all on function public.checkout(p_shop uuid, p_address uuid) from public;
grant execute on function public.checkout(p_shop uuid, p_address uuid) to authenticated;

create or replace function public.cancel_order(p_order uuid, p_buyer uuid) returns void
language plpgsql security definer set search_path = '' as $$
begin
  if auth.uid() is null or p_buyer is distinct from auth.uid() then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  update public.orders set status = 'cancelled' where id = p_order and buyer_id = p_buyer and status = 'pending';
  if not found then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  update public.listings l set stock = l.stock + i.quantity from public.order_items i where i.order_id = p_order and i.listing_id = l.id;
end
$$;
revoke all on function public.cancel_order(p_order uuid, p_buyer uuid) from public;
grant execute on function public.cancel_order(p_order uuid, p_buyer uuid) to authenticated;

create or replace function public.ship_order(p_order uuid, p_tracking text) returns void
language plpgsql security definer set search_path = '' as $$
begin
  update public.orders set status = 'shipped', tracking = p_tracking where id = p_order and status = 'paid' and private.owns_shop(shop_id);
  if not found then
    raise exception 'not allowed' using errcode = '42501';
  end if;
end
$$;
revoke all on function public.ship_order(p_order uuid, p_tracking text) from public;
grant execute on function public.ship_order(p_order uuid, p_tracking text) to authenticated;

create or replace function public.confirm_delivery(p_order uuid) returns void
language plpgsql security definer set search_path = '' as $$
begin
  update public.orders set status = 'delivered' where id = p_order and status = 'shipped' and buyer_id = auth.uid();
  if not found then
    raise exception 'not allowed' using errcode = '42501';
  end if;
end
$$;
revoke all on function public.confirm_delivery(p_order uuid) from public;
grant execute on function public.confirm_delivery(p_order uuid) to authenticated;

create or replace function public.set_payout_account(p_shop uuid, p_iban text) returns void
language plpgsql security definer set search_path = '' as $$
begin
  if not private.owns_shop(p_shop) then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  insert into private.payout_accounts values (p_shop, p_iban) on conflict (shop_id) do update set iban = excluded.iban;
end
$$;
revoke all on function public.set_payout_account(p_shop uuid, p_iban text) from public;
grant execute on function public.set_payout_account(p_shop uuid, p_iban text) to authenticated;

create or replace function public.record_payment(p_order uuid, p_ref text) returns void
language plpgsql security definer set search_path = '' as $$
begin
  insert into private.payments values (p_order, p_ref);
  update public.orders set status = 'paid' where id = p_order and status = 'pending';
end
$$;
revoke all on function public.record_payment(p_order uuid, p_ref text) from public;
grant execute on function public.record_payment(p_order uuid, p_ref text) to service_role;

create or replace function public.listings_by_seller(p_user_id uuid) returns setof public.listings
language sql stable set search_path = '' as $$
select l.* from public.listings l join public.shops s on s.id = l.shop_id where s.owner_id = p_user_id
$$;
revoke all on function public.listings_by_seller(p_user_id uuid) from public;
grant execute on function public.listings_by_seller(p_user_id uuid) to anon, authenticated;

