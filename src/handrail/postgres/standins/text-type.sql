-- A type that holds any text, and takes any modifiers, as in vector(3) or geography(point, 4326).
create type @schema@.@type@;
create function @schema@.@type@_in(cstring) returns @schema@.@type@ language internal immutable strict as 'textin';
create function @schema@.@type@_out(@schema@.@type@) returns cstring language internal immutable strict as 'textout';
create function @schema@.@type@_modifiers(cstring[]) returns integer language sql immutable as 'select -1';
create type @schema@.@type@ (
  input = @schema@.@type@_in, output = @schema@.@type@_out, typmod_in = @schema@.@type@_modifiers, like = text
);
