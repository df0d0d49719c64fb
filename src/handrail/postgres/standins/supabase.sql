-- What migrations expect of a Supabase project. It grants nothing on what they go on to create.
do $$
declare
  wanted record;
begin
  for wanted in
    select * from (values
      ('anon', ''), ('authenticated', ''), ('service_role', 'bypassrls'), ('authenticator', 'noinherit'),
      ('postgres', 'bypassrls'), ('supabase_admin', 'bypassrls'), ('supabase_auth_admin', ''),
      ('supabase_storage_admin', ''), ('dashboard_user', ''), ('supabase_functions_admin', ''),
      ('supabase_realtime_admin', ''), ('supabase_read_only_user', ''), ('pgbouncer', '')
    ) as roles (name, options)
    where to_regrole(name) is null
  loop
    execute format('create role %I nologin %s', wanted.name, wanted.options);
  end loop;

  create schema extensions;
  execute format('alter database %I set search_path = "$user", public, extensions', current_database());
end $$;

create publication supabase_realtime;
create schema auth;
create schema storage;
create schema realtime;
grant usage on schema public, auth, storage, realtime, extensions to anon, authenticated, service_role;

create table auth.users (
  id uuid primary key default gen_random_uuid(),
  instance_id uuid,
  aud text default 'authenticated',
  role text default 'authenticated',
  email text unique,
  phone text unique,
  encrypted_password text,
  confirmation_token text,
  recovery_token text,
  email_change text,
  email_change_token_new text,
  raw_app_meta_data jsonb default '{}',
  raw_user_meta_data jsonb default '{}',
  is_super_admin boolean,
  email_change_token_current text,
  email_change_confirm_status smallint default 0,
  email_change_sent_at timestamptz,
  phone_change text,
  phone_change_token text,
  phone_change_sent_at timestamptz,
  reauthentication_token text,
  reauthentication_sent_at timestamptz,
  confirmation_sent_at timestamptz,
  is_sso_user boolean not null default false,
  is_anonymous boolean not null default false,
  invited_at timestamptz,
  confirmed_at timestamptz,
  email_confirmed_at timestamptz,
  phone_confirmed_at timestamptz,
  recovery_sent_at timestamptz,
  last_sign_in_at timestamptz,
  banned_until timestamptz,
  created_at timestamptz default now(),
  updated_at timestamptz default now(),
  deleted_at timestamptz
);

create table auth.identities (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users on delete cascade,
  provider text not null,
  provider_id text not null,
  identity_data jsonb not null default '{}',
  email text generated always as (lower(identity_data ->> 'email')) stored,
  last_sign_in_at timestamptz,
  created_at timestamptz,
  updated_at timestamptz,
  unique (provider_id, provider)
);

create function auth.jwt() returns jsonb language sql stable
  as $$ select nullif(current_setting('request.jwt.claims', true), '')::jsonb $$;
create function auth.uid() returns uuid language sql stable as $$ select (auth.jwt() ->> 'sub')::uuid $$;
create function auth.role() returns text language sql stable as $$ select auth.jwt() ->> 'role' $$;
create function auth.email() returns text language sql stable as $$ select auth.jwt() ->> 'email' $$;

create table realtime.messages (
  id uuid primary key default gen_random_uuid(),
  topic text not null,
  extension text not null,
  event text,
  payload jsonb,
  private boolean default false,
  inserted_at timestamp default now()
);
alter table realtime.messages enable row level security;
grant select, insert, update on realtime.messages to anon, authenticated, service_role;
create function realtime.topic() returns text language sql stable
  as $$ select nullif(current_setting('realtime.topic', true), '') $$;

create table storage.buckets (
  id text primary key,
  name text not null,
  owner uuid,
  owner_id text,
  type text default 'STANDARD',
  public boolean default false,
  avif_autodetection boolean default false,
  file_size_limit bigint,
  allowed_mime_types text[],
  created_at timestamptz default now(),
  updated_at timestamptz default now()
);
create table storage.objects (
  id uuid primary key default gen_random_uuid(),
  bucket_id text references storage.buckets,
  name text default gen_random_uuid() || '/' || gen_random_uuid(),
  owner uuid,
  owner_id text,
  metadata jsonb,
  user_metadata jsonb,
  version text,
  last_accessed_at timestamptz default now(),
  path_tokens text[] generated always as (string_to_array(name, '/')) stored,
  created_at timestamptz default now(),
  updated_at timestamptz default now()
);
alter table storage.buckets enable row level security;
alter table storage.objects enable row level security;
grant all on storage.buckets, storage.objects to anon, authenticated, service_role;

create function storage.filename(name text) returns text language sql immutable
  as $$ select substring(name from '[^/]*$') $$;
create function storage.extension(name text) returns text language sql immutable
  as $$ select substring(name from '[^./]*$') $$;
create function storage.foldername(name text) returns text[] language sql immutable
  as $$ select string_to_array(regexp_replace(name, '/?[^/]*$', ''), '/') $$;
