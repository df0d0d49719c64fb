-- Not cryptography: only the types of the results are right.
create function @schema@.gen_random_uuid() returns uuid language sql as 'select pg_catalog.gen_random_uuid()';
create function @schema@.gen_random_bytes(integer) returns bytea language sql
  as $$ select substr(decode(repeat(md5(random()::text), $1 / 16 + 1), 'hex'), 1, $1) $$;
create function @schema@.digest(bytea, text) returns bytea language sql immutable as 'select sha256($1)';
create function @schema@.digest(text, text) returns bytea language sql immutable as 'select sha256(textsend($1))';
create function @schema@.hmac(text, text, text) returns bytea language sql immutable
  as 'select sha256(textsend($1 || $2))';
create function @schema@.gen_salt(text, integer default 0) returns text language sql as 'select $1';
create function @schema@.crypt(text, text) returns text language sql immutable as 'select md5($1)';
create function @schema@.pgp_sym_encrypt(text, text, text default '') returns bytea language sql as 'select textsend($1)';
create function @schema@.pgp_sym_decrypt(bytea, text, text default '') returns text language sql
  as $$ select convert_from($1, 'utf8') $$;
