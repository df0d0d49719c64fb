-- Nothing is sent. The queue shows what would be.
create schema if not exists net;
grant usage on schema net to public;
create table net.http_request_queue (id bigserial, method text, url text, headers jsonb, body bytea);
create table net._http_response (
  id bigint, status_code integer, content_type text, headers jsonb, content text, timed_out boolean, error_msg text,
  created timestamptz default now()
);
create function net.http_get(
  url text, params jsonb default '{}', headers jsonb default '{}', timeout_milliseconds integer default 5000
) returns bigint language sql security definer
  as $$ insert into net.http_request_queue (method, url, headers) values ('GET', $1, $3) returning id $$;
create function net.http_post(
  url text, body jsonb default '{}', params jsonb default '{}', headers jsonb default '{}',
  timeout_milliseconds integer default 5000
) returns bigint language sql security definer
  as $$ insert into net.http_request_queue (method, url, headers) values ('POST', $1, $4) returning id $$;
create function net.http_delete(
  url text, params jsonb default '{}', headers jsonb default '{}', timeout_milliseconds integer default 5000,
  body jsonb default null
) returns bigint language sql security definer
  as $$ insert into net.http_request_queue (method, url, headers) values ('DELETE', $1, $3) returning id $$;
