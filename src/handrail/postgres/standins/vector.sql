-- types: vector halfvec
-- All vectors are equally near.
create cast (@schema@.vector as @schema@.halfvec) without function as implicit;
create cast (@schema@.halfvec as @schema@.vector) without function as implicit;
create function @schema@.l2_distance(@schema@.vector, @schema@.vector) returns float8 language sql immutable
  as 'select 0';
create function @schema@.cosine_distance(@schema@.vector, @schema@.vector) returns float8 language sql immutable
  as 'select 0';
create function @schema@.inner_product(@schema@.vector, @schema@.vector) returns float8 language sql immutable
  as 'select -1';
create function @schema@.vector_dims(@schema@.vector) returns integer language sql immutable as 'select null::integer';
create operator @schema@.<-> (leftarg = @schema@.vector, rightarg = @schema@.vector, function = @schema@.l2_distance);
create operator @schema@.<=> (leftarg = @schema@.vector, rightarg = @schema@.vector, function = @schema@.l2_distance);
create operator @schema@.<#> (leftarg = @schema@.vector, rightarg = @schema@.vector, function = @schema@.inner_product);
