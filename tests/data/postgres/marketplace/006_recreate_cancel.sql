drop function public.cancel_order(uuid, uuid);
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

