create or replace function private.bump_room() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  update public.rooms set last_message_at = new.created_at where id = new.room_id;
  return null;
end
$$;
revoke all on function private.bump_room() from public;

create trigger bump_room after insert on public.messages for each row execute function private.bump_room();

create or replace function private.mark_edited() returns trigger
language plpgsql security invoker set search_path = '' as $$
begin
  new.edited_at := now();
  return new;
end
$$;
revoke all on function private.mark_edited() from public;

create trigger mark_edited before update of body on public.messages for each row execute function private.mark_edited();

create view public.message_feed with (security_invoker = true) as
  select m.room_id, m.id, m.body, m.created_at, p.display_name,
    (select count(*) from public.reactions r where r.message_id = m.id) as reactions
  from public.messages m join public.profiles p on p.id = m.sender_id;
grant select on public.message_feed to authenticated;

create view public.latest_messages with (security_invoker = true) as
  select distinct on (room_id) * from public.message_feed order by room_id, created_at desc;
grant select on public.latest_messages to authenticated;

create view public.my_memberships with (security_barrier) as
  select room_id, role, last_read_at from public.room_members where user_id = auth.uid();
grant select on public.my_memberships to authenticated;
