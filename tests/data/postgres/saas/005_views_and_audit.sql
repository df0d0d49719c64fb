create or replace function private.audit_membership() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  insert into public.audit_log (org_id, actor_id, action, detail)
  values (coalesce(new.org_id, old.org_id), auth.uid(), tg_op, coalesce(to_jsonb(new), to_jsonb(old)));
  return null;
end
$$;
revoke all on function private.audit_membership() from public;

create trigger audit_membership after insert or update or delete on public.memberships for each row execute function private.audit_membership();

create view public.project_progress with (security_invoker = true) as
  select p.org_id, p.id, p.name, count(t.id) as total, count(*) filter (where t.status = 'done') as done
  from public.projects p left join public.tasks t on t.project_id = p.id group by p.id;
grant select on public.project_progress to authenticated;

create view public.open_projects with (security_invoker = true) as
  select * from public.project_progress where done < total;
grant select on public.open_projects to authenticated;

create view public.member_directory with (security_invoker = true) as
  select m.org_id, m.role, p.id, p.display_name from public.memberships m join public.profiles p on p.id = m.user_id;
grant select on public.member_directory to authenticated;

