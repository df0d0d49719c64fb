create or replace function public.create_room(p_name text, p_kind public.room_kind default 'private') returns uuid
language plpgsql security definer set search_path = '' as $$
declare v uuid;
begin
  if auth.uid() is null or p_kind = 'direct' then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  insert into public.rooms (kind, name, created_by) values (p_kind, p_name, auth.uid()) returning id into v;
  insert into public.room_members values (v, auth.uid(), 'moderator');
  return v;
end
$$;
revoke all on function public.create_room(p_name text, p_kind public.room_kind) from public;
grant execute on function public.create_room(p_name text, p_kind public.room_kind) to authenticated;

create or replace function public.join_room(p_room uuid) returns void
language plpgsql security definer set search_path = '' as $$
begin
  if not exists (select from public.rooms where id = p_room and kind = 'public')
     or exists (select from private.bans where room_id = p_room and user_id = auth.uid()) then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  insert into public.room_members values (p_room, auth.uid()) on conflict do nothing;
end
$$;
revoke all on function public.join_room(p_room uuid) from public;
grant execute on function public.join_room(p_room uuid) to authenticated;

create or replace function public.open_direct(p_other_user uuid) returns uuid
language plpgsql security definer set search_path = '' as $$
declare v uuid;
begin
  if auth.uid() is null or p_other_user = auth.uid()
     or exists (select from public.blocks where user_id = p_other_user and blocked_id = auth.uid()) then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  select r.id into v from public.rooms r join public.room_members m on m.room_id = r.id
   where r.kind = 'direct' and m.user_id = p_other_user and r.id in (select private.my_rooms());
  if v is null then
    insert into public.rooms (kind, created_by) values ('direct', auth.uid()) returning id into v;
    insert into public.room_members values (v, auth.uid()), (v, p_other_user);
  end if;
  return v;
end
$$;
revoke all on function public.open_direct(p_other_user uuid) from public;
grant execute on function public.open_direct(p_other_user uuid) to authenticated;

create or replace function public.ban_member(p_room uuid, p_user_id uuid) returns void
language plpgsql security definer set search_path = '' as $$
begin
  if not private.moderates(p_room) then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  delete from public.room_members where room_id = p_room and user_id = p_user_id and role = 'member';
  if found then insert into private.bans values (p_room, p_user_id) on conflict do nothing; end if;
end
$$;
revoke all on function public.ban_member(p_room uuid, p_user_id uuid) from public;
grant execute on function public.ban_member(p_room uuid, p_user_id uuid) to authenticated;

create or replace function public.mark_read(p_room uuid, p_user_id uuid) returns void
language sql security definer set search_path = '' as $$
update public.room_members set last_read_at = now() where room_id = p_room and user_id = p_user_id and user_id = auth.uid()
$$;
revoke all on function public.mark_read(p_room uuid, p_user_id uuid) from public;
grant execute on function public.mark_read(p_room uuid, p_user_id uuid) to authenticated;

create or replace function public.unread_total(p_user_id uuid) returns bigint
language sql stable security definer set search_path = '' as $$
select count(*) from public.room_members r join public.messages m using (room_id)
where r.user_id = p_user_id and p_user_id = auth.uid() and m.created_at > r.last_read_at
$$;
revoke all on function public.unread_total(p_user_id uuid) from public;
grant execute on function public.unread_total(p_user_id uuid) to authenticated;

