create schema private;
grant usage on schema private to authenticated, service_role;

create table public.profiles (
  id uuid primary key references auth.users on delete cascade,
  display_name text not null check (char_length(display_name) between 1 and 60),
  avatar_url text check (avatar_url ~ '^https://'),
  created_at timestamptz not null default now(),
  updated_at timestamptz not null default now()
);
alter table public.profiles enable row level security;

create or replace function private.handle_new_user() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  insert into public.profiles (id, display_name)
  values (new.id, left(coalesce(nullif(new.raw_user_meta_data ->> 'name', ''), 'New user'), 60));
  return new;
end
$$;
revoke all on function private.handle_new_user() from public;

create trigger handle_new_user after insert on auth.users for each row execute function private.handle_new_user();

create or replace function private.touch() returns trigger
language plpgsql security invoker set search_path = '' as $$
begin
  new.updated_at := now();
  return new;
end
$$;
revoke all on function private.touch() from public;

create trigger touch before update on public.profiles for each row execute function private.touch();

create policy "update as authenticated" on public.profiles for update to authenticated
  using (id = (select auth.uid()));
grant update (display_name, avatar_url) on public.profiles to authenticated;
