create function @schema@.similarity(text, text) returns real language sql immutable as 'select ($1 = $2)::integer';
create function @schema@.word_similarity(text, text) returns real language sql immutable as 'select ($1 = $2)::integer';
create operator @schema@.% (leftarg = text, rightarg = text, function = texteq);
