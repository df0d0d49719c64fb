create domain @schema@.citext as text;
