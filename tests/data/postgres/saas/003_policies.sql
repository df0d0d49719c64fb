create or replace function private.has_role(p_org uuid, p_min public.org_role) returns boolean
language sql stable security definer set search_path = '' as $$
select exists (select from public.memberships where org_id = p_org and user_id = auth.uid() and role >= p_min)
$$;
revoke all on function private.has_role(p_org uuid, p_min public.org_role) from public;
grant execute on function private.has_role(p_org uuid, p_min public.org_role) to authenticated;

create or replace function private.colleagues() returns setof uuid
language sql stable security definer set search_path = '' as $$
select b.user_id from public.memberships a join public.memberships b using (org_id) where a.user_id = auth.uid()
$$;
revoke all on function private.colleagues() from public;
grant execute on function private.colleagues() to authenticated;

create policy "select as authenticated" on public.profiles for select to authenticated
  using (id = (select auth.uid()) or id in (select private.colleagues()));
grant select on public.profiles to authenticated;
create policy "select as anon, authenticated" on public.plans for select to anon, authenticated
  using (true);
grant select on public.plans to anon, authenticated;
create policy "select as authenticated" on public.organizations for select to authenticated
  using (private.has_role(id, 'viewer'));
grant select on public.organizations to authenticated;
create policy "update as authenticated" on public.organizations for update to authenticated
  using (private.has_role(id, 'admin'));
grant update (name, settings) on public.organizations to authenticated;
create policy "select as authenticated" on public.memberships for select to authenticated
  using (private.has_role(org_id, 'viewer'));
grant select on public.memberships to authenticated;
create policy "select as authenticated" on public.projects for select to authenticated
  using (private.has_role(org_id, 'viewer'));
grant select on public.projects to authenticated;
create policy "select as authenticated" on public.tasks for select to authenticated
  using (private.has_role(org_id, 'viewer'));
grant select on public.tasks to authenticated;
create policy "select as authenticated" on public.labels for select to authenticated
  using (private.has_role(org_id, 'viewer'));
grant select on public.labels to authenticated;
create policy "select as authenticated" on public.task_labels for select to authenticated
  using (private.has_role(org_id, 'viewer'));
grant select on public.task_labels to authenticated;
create policy "select as authenticated" on public.comments for select to authenticated
  using (private.has_role(org_id, 'viewer'));
grant select on public.comments to authenticated;
create policy "select as authenticated" on public.subscriptions for select to authenticated
  using (private.has_role(org_id, 'admin'));
grant select (org_id, plan, renews_on) on public.subscriptions to authenticated;
create policy "select as authenticated" on public.audit_log for select to authenticated
  using (private.has_role(org_id, 'admin'));
grant select on public.audit_log to authenticated;
create policy "select as authenticated" on public.invitations for select to authenticated
  using (private.has_role(org_id, 'admin'));
grant select on public.invitations to authenticated;
create policy "insert as authenticated" on public.invitations for insert to authenticated
  with check (private.has_role(org_id, 'admin'));
grant insert (org_id, email, role) on public.invitations to authenticated;
create policy "delete as authenticated" on public.invitations for delete to authenticated
  using (private.has_role(org_id, 'admin'));
grant delete on public.invitations to authenticated;
create policy "insert as authenticated" on public.projects for insert to authenticated
  with check (private.has_role(org_id, 'admin'));
grant insert on public.projects to authenticated;
create policy "update as authenticated" on public.projects for update to authenticated
  using (private.has_role(org_id, 'admin'));
grant update (name) on public.projects to authenticated;
create policy "delete as authenticated" on public.projects for delete to authenticated
  using (private.has_role(org_id, 'admin'));
grant delete on public.projects to authenticated;
create policy "insert as authenticated" on public.tasks for insert to authenticated
  with check (private.has_role(org_id, 'member') and created_by = (select auth.uid()));
grant insert on public.tasks to authenticated;
create policy "update as authenticated" on public.tasks for update to authenticated
  using (private.has_role(org_id, 'member'));
grant update (title, status, priority, assignee_id) on public.tasks to authenticated;
create policy "delete as authenticated" on public.tasks for delete to authenticated
  using (private.has_role(org_id, 'admin'));
grant delete on public.tasks to authenticated;
create policy "insert as authenticated" on public.labels for insert to authenticated
  with check (private.has_role(org_id, 'member'));
grant insert (org_id, name, colour) on public.labels to authenticated;
create policy "insert as authenticated" on public.task_labels for insert to authenticated
  with check (private.has_role(org_id, 'member'));
grant insert on public.task_labels to authenticated;
create policy "delete as authenticated" on public.task_labels for delete to authenticated
  using (private.has_role(org_id, 'member'));
grant delete on public.task_labels to authenticated;
create policy "insert as authenticated" on public.comments for insert to authenticated
  with check (private.has_role(org_id, 'member') and author_id = (select auth.uid()));
grant insert (org_id, task_id, body) on public.comments to authenticated;
create policy "update as authenticated" on public.comments for update to authenticated
  using (private.has_role(org_id, 'member') and author_id = (select auth.uid()));
grant update (body) on public.comments to authenticated;
create policy "delete as authenticated" on public.comments for delete to authenticated
  using (author_id = (select auth.uid()) or private.has_role(org_id, 'admin'));
grant delete on public.comments to authenticated;
grant usage on sequence public.labels_id_seq to authenticated;
grant all on all tables in schema public, private to service_role;
