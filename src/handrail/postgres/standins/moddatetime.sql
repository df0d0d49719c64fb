create function @schema@.moddatetime() returns trigger language plpgsql as 'begin return new; end';
