create or replace function private.my_rooms() returns setof uuid
language sql stable security definer set search_path = '' as $$
select room_id from public.room_members where user_id = auth.uid()
$$;
revoke all on function private.my_rooms() from public;
grant execute on function private.my_rooms() to authenticated;

create or replace function private.moderates(p_room uuid) returns boolean
language sql stable security definer set search_path = '' as $$
select exists (select from public.room_members where room_id = p_room and user_id = auth.uid() and role = 'moderator')
$$;
revoke all on function private.moderates(p_room uuid) from public;
grant execute on function private.moderates(p_room uuid) to authenticated;

create policy "select as authenticated" on public.profiles for select to authenticated
  using (true);
grant select on public.profiles to authenticated;
create policy "select as authenticated" on public.rooms for select to authenticated
  using (kind = 'public' or id in (select private.my_rooms()));
grant select on public.rooms to authenticated;
create policy "update as authenticated" on public.rooms for update to authenticated
  using (private.moderates(id));
grant update (name) on public.rooms to authenticated;
create policy "select as authenticated" on public.room_members for select to authenticated
  using (room_id in (select private.my_rooms()));
grant select on public.room_members to authenticated;
create policy "select as authenticated" on public.messages for select to authenticated
  using (room_id in (select private.my_rooms()));
grant select on public.messages to authenticated;
create policy "select as authenticated" on public.reactions for select to authenticated
  using (room_id in (select private.my_rooms()));
grant select on public.reactions to authenticated;
create policy "select as authenticated" on public.attachments for select to authenticated
  using (room_id in (select private.my_rooms()));
grant select on public.attachments to authenticated;
create policy "select as authenticated" on public."Pinned Messages" for select to authenticated
  using (room_id in (select private.my_rooms()));
grant select on public."Pinned Messages" to authenticated;
create policy "select as authenticated" on public.blocks for select to authenticated
  using (user_id = (select auth.uid()));
grant select on public.blocks to authenticated;
create policy "insert as authenticated" on public.blocks for insert to authenticated
  with check (user_id = (select auth.uid()));
grant insert on public.blocks to authenticated;
create policy "delete as authenticated" on public.blocks for delete to authenticated
  using (user_id = (select auth.uid()));
grant delete on public.blocks to authenticated;
create policy "select as authenticated" on public.push_tokens for select to authenticated
  using (user_id = (select auth.uid()));
grant select on public.push_tokens to authenticated;
create policy "insert as authenticated" on public.push_tokens for insert to authenticated
  with check (user_id = (select auth.uid()));
grant insert on public.push_tokens to authenticated;
create policy "delete as authenticated" on public.push_tokens for delete to authenticated
  using (user_id = (select auth.uid()));
grant delete on public.push_tokens to authenticated;
create policy "delete as authenticated" on public.room_members for delete to authenticated
  using (user_id = (select auth.uid()));
grant delete on public.room_members to authenticated;
create policy "insert as authenticated" on public.messages for insert to authenticated
  with check (sender_id = (select auth.uid()) and room_id in (select private.my_rooms()));
grant insert (room_id, body, reply_to) on public.messages to authenticated;
create policy "update as authenticated" on public.messages for update to authenticated
  using (sender_id = (select auth.uid()) and room_id in (select private.my_rooms()));
grant update (body) on public.messages to authenticated;
create policy "delete as authenticated" on public.messages for delete to authenticated
  using (sender_id = (select auth.uid()) or private.moderates(room_id));
grant delete on public.messages to authenticated;
create policy "insert as authenticated" on public.reactions for insert to authenticated
  with check (user_id = (select auth.uid()) and room_id in (select private.my_rooms()));
grant insert on public.reactions to authenticated;
create policy "delete as authenticated" on public.reactions for delete to authenticated
  using (user_id = (select auth.uid()));
grant delete on public.reactions to authenticated;
create policy "insert as authenticated" on public.attachments for insert to authenticated
  with check (exists (select from public.messages m where m.room_id = attachments.room_id and m.id = message_id and m.sender_id = (select auth.uid())));
grant insert on public.attachments to authenticated;
create policy "insert as authenticated" on public."Pinned Messages" for insert to authenticated
  with check (private.moderates(room_id));
grant insert on public."Pinned Messages" to authenticated;
create policy "delete as authenticated" on public."Pinned Messages" for delete to authenticated
  using (private.moderates(room_id));
grant delete on public."Pinned Messages" to authenticated;
create policy "insert as authenticated" on public.reports for insert to authenticated
  with check (reporter_id = (select auth.uid()) and room_id in (select private.my_rooms()));
grant insert on public.reports to authenticated;
create policy hide_blocked on public.messages as restrictive for select to authenticated
  using (not exists (select from public.blocks b where b.user_id = (select auth.uid()) and b.blocked_id = sender_id));
grant all on all tables in schema public to service_role;
