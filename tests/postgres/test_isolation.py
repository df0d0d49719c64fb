import re
import subprocess

import pytest

from handrail.postgres.server import connect
from support.databases import loaded_on
from support.scratch import DATA

BASE = (DATA / "postgres/isolation-base.sql").read_text()
TABLE = r"(?:^|(?<=; ))table (\w+) (\(.*?\))(?=;|$)"
SECURED = r"create table public.\1 \2; alter table public.\1 enable row level security"
ROWS = [line.split(" | ") for line in (DATA / "postgres/isolation-cases.txt").read_text().splitlines()[1:]]
CASES = {name: (subject, re.sub(TABLE, SECURED, sql)) for name, subject, sql in ROWS}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * bool(number % 9)) for number, name in enumerate(CASES)]
)
def test_a_leak_is_found_and_its_fix_closes_it_and_what_is_sound_passes(check, name):
    subject, sql = CASES[name]
    report = check(BASE, sql, default_grants=True)
    assert {each.object.partition(".")[2] for each in report.findings} == {subject} - {"sound"}
    assert not report.undecided and all(each.fix for each in report.findings)
    if report.findings:
        assert check(BASE, sql, *(each.fix for each in report.findings), default_grants=True).findings == []


@pytest.mark.parametrize(
    ("name", "shows"),
    [
        ("tautology", "(1 row)"),
        ("anon-updates", "UPDATE 2"),
        ("moves-out-of-tenant", "UPDATE 1"),
        ("joins", "(1 row)"),
        ("signs-up-into-tenant", "(1 row)"),
        ("claims-a-tenant", "(1 row)"),
        ("reads-by-id", "(1 row)"),
        ("deletes-avatars", "DELETE 1"),
    ],
)
@pytest.mark.slow
def test_a_findings_script_shows_it_in_psql_and_leaves_nothing(check, server, name, shows):
    (finding, *_) = check(BASE, CASES[name][1], default_grants=True).findings
    with loaded_on(server, BASE, CASES[name][1]) as dsn:
        done = subprocess.run(
            ["psql", "-Xv", "ON_ERROR_STOP=1", dsn], input=finding.script, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert done.stdout.split("\nSET\n")[-1].removesuffix("ROLLBACK\n").strip().endswith(shows)
        with connect(dsn) as connection:
            assert connection.execute("select count(*) from auth.users").fetchone() == (0,)


def test_a_function_that_hangs_is_cut_off_and_undecided(check):
    hangs = "create function wait(p_id uuid) returns void language sql security definer set search_path = ''"
    report = check(BASE, f"{hangs} as 'select pg_catalog.pg_sleep(600)'", default_grants=True)
    assert [(each.object, each.message) for each in report.undecided] == [
        ("public.wait", "a call did not end, and was cut off")
    ]


def test_sealed_data_has_one_way_in(check):
    table = "create table vaulted (user_id uuid primary key references auth.users, pin text)"
    reader = "create function {}() returns text language sql security definer set search_path = '' as '{}'"
    first = reader.format("my_pin", "select pin from public.vaulted where user_id = auth.uid()")
    second = reader.format("my_export", "select to_json(v)::text from public.vaulted v where user_id = auth.uid()")
    masked = reader.format("my_hint", "select right(pin, 2) from public.vaulted where user_id = auth.uid()")
    assert check(table, first, masked, sealed="vaulted.pin").ok
    assert [each.object for each in check(table, first, second, sealed="vaulted.pin").findings] == ["public.my_export"]
    named = [{"check": "sealed", "object": "public.my_export", "reason": "the way in"}]
    report = check(table, first, second, sealed="vaulted.pin", accept=named)
    assert [each.object for each in report.findings] == ["public.my_pin"]
