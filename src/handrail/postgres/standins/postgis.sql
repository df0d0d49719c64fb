-- types: geometry geography
-- All places are one.
create cast (@schema@.geometry as @schema@.geography) without function as implicit;
create cast (@schema@.geography as @schema@.geometry) without function as implicit;
create function @schema@.st_point(float8, float8) returns @schema@.geometry language sql immutable
  as $$ select 'POINT(0 0)'::@schema@.geometry $$;
create function @schema@.st_makepoint(float8, float8) returns @schema@.geometry language sql immutable
  as 'select @schema@.st_point($1, $2)';
create function @schema@.st_setsrid(@schema@.geometry, integer) returns @schema@.geometry language sql immutable
  as 'select $1';
create function @schema@.st_x(@schema@.geometry) returns float8 language sql immutable as 'select 0';
create function @schema@.st_y(@schema@.geometry) returns float8 language sql immutable as 'select 0';
create function @schema@.st_distance(@schema@.geometry, @schema@.geometry) returns float8 language sql immutable
  as 'select 0';
create function @schema@.st_dwithin(@schema@.geometry, @schema@.geometry, float8) returns boolean language sql immutable
  as 'select true';
create operator @schema@.<-> (
  leftarg = @schema@.geometry, rightarg = @schema@.geometry, function = @schema@.st_distance
);
