create function @schema@.unaccent(text) returns text language sql immutable as 'select $1';
create function @schema@.unaccent(text, text) returns text language sql immutable as 'select $2';
