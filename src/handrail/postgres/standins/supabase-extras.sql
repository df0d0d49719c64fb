-- Parts of Supabase that few projects use. Each is made only if a migration names it, and does not make it itself.
create type auth.aal_level as enum ('aal1', 'aal2', 'aal3');
create type auth.factor_type as enum ('totp', 'webauthn', 'phone');
create type auth.factor_status as enum ('unverified', 'verified');
create table auth.mfa_factors (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users on delete cascade,
  friendly_name text,
  factor_type auth.factor_type not null,
  status auth.factor_status not null,
  secret text,
  phone text,
  last_challenged_at timestamptz,
  created_at timestamptz default now(),
  updated_at timestamptz default now()
);
create table auth.sessions (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users on delete cascade,
  factor_id uuid,
  aal auth.aal_level,
  not_after timestamptz,
  refreshed_at timestamp,
  user_agent text,
  ip inet,
  tag text,
  created_at timestamptz,
  updated_at timestamptz
);
create table auth.refresh_tokens (
  id bigserial primary key,
  instance_id uuid,
  token text,
  user_id text,
  revoked boolean,
  parent text,
  session_id uuid,
  created_at timestamptz,
  updated_at timestamptz
);
create table auth.audit_log_entries (
  id uuid primary key, instance_id uuid, payload json, ip_address text not null default '', created_at timestamptz
);
create function realtime.send(payload jsonb, event text, topic text, private boolean default true) returns void
  language sql as 'select';
create function realtime.broadcast_changes(
  topic_name text, event_name text, operation text, table_name text, table_schema text, new record, old record,
  level text default 'ROW'
) returns void language plpgsql as 'begin end';
create function supabase_functions.http_request() returns trigger language plpgsql as 'begin return new; end';
create table supabase_migrations.schema_migrations (version text primary key, statements text[], name text);
