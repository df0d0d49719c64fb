create or replace function public.create_organization(p_name text, p_slug text) returns uuid
language plpgsql security definer set search_path = '' as $$
declare v uuid;
begin
  if auth.uid() is null then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  insert into public.organizations (name, slug) values (p_name, p_slug) returning id into v;
  insert into public.memberships values (v, auth.uid(), 'owner');
  insert into public.subscriptions (org_id) values (v);
  return v;
end
$$;
revoke all on function public.create_organization(p_name text, p_slug text) from public;
grant execute on function public.create_organization(p_name text, p_slug text) to authenticated;

create or replace function public.accept_invitation(p_token uuid) returns uuid
language plpgsql security definer set search_path = '' as $$
declare i public.invitations;
begin
  update public.invitations set accepted_at = now()
   where token = p_token and accepted_at is null and expires_at > now()
     and lower(email) = (select lower(u.email) from auth.users u where u.id = auth.uid())
  returning * into i;
  if not found then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  perform from public.subscriptions where org_id = i.org_id for update;
  if (select count(*) from public.memberships where org_id = i.org_id)
     >= (select seat_limit from public.subscriptions s join public.plans p on p.code = s.plan where s.org_id = i.org_id) then
    raise exception 'no seats left' using errcode = '42501';
  end if;
  insert into public.memberships values (i.org_id, auth.uid(), i.role) on conflict do nothing;
  return i.org_id;
end
$$;
revoke all on function public.accept_invitation(p_token uuid) from public;
grant execute on function public.accept_invitation(p_token uuid) to authenticated;

create or replace function public.set_member_role(p_org uuid, p_user_id uuid, p_role public.org_role) returns void
language plpgsql security definer set search_path = '' as $$
begin
  if not private.has_role(p_org, 'admin') or p_role = 'owner' then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  update public.memberships set role = p_role where org_id = p_org and user_id = p_user_id and role <> 'owner';
end
$$;
revoke all on function public.set_member_role(p_org uuid, p_user_id uuid, p_role public.org_role) from public;
grant execute on function public.set_member_role(p_org uuid, p_user_id uuid, p_role public.org_role) to authenticated;

create or replace function public.remove_member(p_org uuid, p_user_id uuid) returns void
language plpgsql security definer set search_path = '' as $$
begin
  if p_user_id is distinct from auth.uid() and not private.has_role(p_org, 'admin') then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  delete from public.memberships where org_id = p_org and user_id = p_user_id and role <> 'owner';
end
$$;
revoke all on function public.remove_member(p_org uuid, p_user_id uuid) from public;
grant execute on function public.remove_member(p_org uuid, p_user_id uuid) to authenticated;

create or replace function public.create_api_key(p_org uuid, p_name text) returns text
language plpgsql security definer set search_path = '' as $$
declare k text := gen_random_uuid()::text;
begin
  if not private.has_role(p_org, 'admin') then
    raise exception 'not allowed' using errcode = '42501';
  end if;
  insert into private.api_keys (org_id, name, digest) values (p_org, p_name, sha256(convert_to(k, 'UTF8')));
  return k;
end
$$;
revoke all on function public.create_api_key(p_org uuid, p_name text) from public;
grant execute on function public.create_api_key(p_org uuid, p_name text) to authenticated;

create or replace function public.apply_plan(p_org uuid, p_plan text) returns void
language sql security definer set search_path = '' as $$
update public.subscriptions set plan = p_plan where org_id = p_org
$$;
revoke all on function public.apply_plan(p_org uuid, p_plan text) from public;
grant execute on function public.apply_plan(p_org uuid, p_plan text) to service_role;

