import pytest

from handrail.model.verdicts import UserError
from handrail.postgres.scripts import find_files
from support.databases import GRANT, NOTES

TRICKY = r"""\restrict key
/* a /* nested; */ comment */ -- and; another
select set_config('search_path', '', false);
create table public."a;b" (x text default 'it''s; \', y text default E'\'; ', z$1 int);
create function public.f(n int) returns int language sql
begin atomic select case when n > 0 then 1 end; select 2; end;
create function public.g() returns text language sql as $a$ select $$;$$ $a$;
create rule r as on delete to public."a;b" do instead (select 1; select 2);
copy public."a;b" (x) from stdin;
one; 'two
\.
create index concurrently on public."a;b" (x);;
do $$ begin assert (select x from public."a;b") = 'one; ''two'; end $$
-- migrate:down
nonsense;
"""


def test_sql_is_cut_where_psql_would_cut_it(check):
    report = check(TRICKY, "create table unqualified (id int)")
    assert report.ok
    assert report.examined["drift"] == 2


def test_a_file_as_windows_saves_it_reads_like_a_clean_one(check):
    assert check(("\ufeff" + TRICKY).replace("\n", "\r\n")).ok


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("select 'é';\n\ncreate table t (\n  id nothing\n);", '2.sql, line 4: type "nothing" does not exist'),
        ("\n-- note\ninsert into notes (body)\nvalues ('x');", '2.sql, line 3: null value in column "user_id"'),
        ("select 1;\nselect 'open", "2.sql, line 2: unterminated quoted string"),
        ("select 1;\n/* open", "2.sql, line 2: unterminated /* comment"),
        ("\n\\i other.sql", "2.sql, line 2: \\i is a command of psql"),
        ("begin; select 1;", "2.sql: it begins a transaction and never commits it"),
        ("select 1".encode("utf-16"), "2.sql, line 1: this is not UTF-8"),
    ],
)
def test_a_failing_migration_is_named_with_its_line(check, text, message):
    with pytest.raises(UserError) as error:
        check(NOTES + GRANT, text)
    assert str(error.value).startswith(message)


def test_migrations_come_in_the_order_of_their_numbers(tmp_path):
    names = ["a/V2__x.sql", "a/V10__x.sql", "[b]/20240101120000_x.sql", "[b]/20240102_y.sql", "c/1/up.sql"]
    for name in (*names, "a/U2__x.sql", "a/skip.sql", "[b]/20240102_y.down.sql", "c/1/down.sql", "c/notes.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = find_files(tmp_path, ["/a/*.sql", "[b]", "c/**", "!a/skip.sql", "a/V2__x.sql"], "migrations")
    assert found == [tmp_path / name for name in names]
