create or replace function private.has_role(p_org uuid, p_min public.org_role) returns boolean
language sql stable security definer set search_path = '' as $$
select coalesce((select role >= p_min from public.memberships where org_id = p_org and user_id = auth.uid()), false)
$$;

