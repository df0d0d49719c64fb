-- Nothing is sent. The queue shows what would be, and every answer is an empty success.
create domain @schema@.http_method as text;
create type @schema@.http_header as (field varchar, value varchar);
create type @schema@.http_request as (
  method @schema@.http_method, uri varchar, headers @schema@.http_header[], content_type varchar, content varchar
);
create type @schema@.http_response as (
  status integer, content_type varchar, headers @schema@.http_header[], content varchar
);
create table @schema@.http_sent_queue (method text, url text, headers text);
create function @schema@.http_header(field varchar, value varchar) returns @schema@.http_header language sql
  as 'select $1, $2';
create function @schema@.http(request @schema@.http_request) returns @schema@.http_response
  language sql security definer as $$
    insert into @schema@.http_sent_queue values (upper(request.method), request.uri, request.headers::text);
    select 200, 'application/json'::varchar, null::@schema@.http_header[], '{}'::varchar
  $$;
create function @schema@.http_get(uri varchar, data jsonb default null) returns @schema@.http_response language sql
  as $$ select @schema@.http(('GET', $1, null, null, null)::@schema@.http_request) $$;
create function @schema@.http_delete(uri varchar) returns @schema@.http_response language sql
  as $$ select @schema@.http(('DELETE', $1, null, null, null)::@schema@.http_request) $$;
create function @schema@.http_post(uri varchar, content varchar, content_type varchar default null)
  returns @schema@.http_response language sql
  as $$ select @schema@.http(('POST', $1, null, $3, $2)::@schema@.http_request) $$;
create function @schema@.http_put(uri varchar, content varchar, content_type varchar)
  returns @schema@.http_response language sql
  as $$ select @schema@.http(('PUT', $1, null, $3, $2)::@schema@.http_request) $$;
create function @schema@.http_set_curlopt(curlopt varchar, value varchar) returns boolean language sql as 'select true';
create function @schema@.urlencode(string varchar) returns text language sql as 'select $1';
