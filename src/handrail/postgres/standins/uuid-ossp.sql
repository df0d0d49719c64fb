create function @schema@.uuid_generate_v4() returns uuid language sql as 'select pg_catalog.gen_random_uuid()';
create function @schema@.uuid_generate_v1() returns uuid language sql as 'select pg_catalog.gen_random_uuid()';
create function @schema@.uuid_generate_v1mc() returns uuid language sql as 'select pg_catalog.gen_random_uuid()';
create function @schema@.uuid_generate_v5(uuid, text) returns uuid language sql immutable as 'select md5($1 || $2)::uuid';
create function @schema@.uuid_nil() returns uuid language sql immutable as $$ select repeat('0', 32)::uuid $$;
