"""`handrail db` in a project that has no [postgres] table."""

import json

import pytest

from handrail.postgres import server as servers
from handrail.postgres.discovery import completed
from handrail.postgres.run import check_all
from handrail.service.context import process_environment
from support.databases import GRANT, NOTES
from support.scratch import DATA

FIRST = "supabase/migrations/1.sql"
LEAK = "create policy debug on notes for select using (true);"
EXTENSIONS = """
create extension if not exists vector with schema extensions;
create extension postgis; create extension citext; create extension pg_trgm; create extension moddatetime;
do $$ begin create extension if not exists pg_cron; end $$;
create extension http with schema extensions; create extension pg_graphql; comment on extension pg_graphql is 'Hosted';
create table places (
  id uuid primary key default uuid_generate_v4(), code text default encode(gen_random_bytes(4), 'hex'), name citext,
  embedding vector(3) not null, spot geography(point, 4326)
);
create index on places using hnsw (embedding vector_cosine_ops);
create index on places using gin (code gin_trgm_ops);
create function near(wanted vector) returns setof places language sql as 'table places order by embedding <=> wanted';
select cron.schedule('nightly', '0 0 * * *', $$ select net.http_post('https://example.com') $$);
select vault.create_secret('value', 'name'), extensions.http_get('https://example.com');
grant maintain on places to anon;
"""


@pytest.fixture
def project(repo, server):
    repo.env["HANDRAIL_DSN"] = server
    return repo


def test_policies_without_grants_are_one_finding_until_someone_says_which_kind_of_project_it_is(project):
    project.write(FIRST, NOTES + NOTES.replace("notes", "drafts"))
    (finding,) = project.report("db", "check")["findings"]
    assert "2 policies on public.notes, public.drafts" in finding["message"] and "default_grants" in finding["message"]
    project.write("supabase/config.toml", "\ufeff[api]\r\nauto_expose_new_tables = true\r\n")
    assert project.report("db", "check")["ok"]
    project.policy("[postgres]\ndefault_grants = false\n")
    assert len(project.report("db", "check")["findings"]) == 2


def test_a_table_without_grants_is_probed_as_if_it_had_them(project):
    project.write(FIRST, "create table diaries (id serial primary key, user_id uuid references auth.users)")
    assert "if the project has Supabase's automatic grants" in project.report("db", "check")["findings"][0]["message"]
    project.write("supabase/migrations/2.sql", "revoke all on diaries from anon, authenticated")
    assert project.report("db", "check")["ok"]


def test_an_application_with_a_role_and_a_setting_of_its_own(project):
    project.write(
        "db/migrations/1.sql",
        "create role app_user; create table users (id uuid primary key);"
        "create table notes (id int primary key, user_id uuid not null references users, body text);"
        "alter table notes enable row level security; grant select, delete on notes to app_user;"
        "create policy see on notes for select using (user_id = current_setting('app.user_id')::uuid);"
        "create policy remove on notes for delete using (true)",
    )
    (finding,) = project.report("db", "check")["findings"]
    assert (finding["role"], finding["policy"]) == ("app_user", "remove") and "app.user_id" in finding["fix"]


def test_without_migrations_it_says_how_to_name_them(project):
    done = project.handrail("db", "check")
    assert done.returncode == 2 and "no SQL migrations were found" in done.stderr


@pytest.mark.parametrize("has_initdb", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_extensions_have_stand_ins_also_on_the_server_that_the_extra_brings(repo, monkeypatch, has_initdb):
    if not has_initdb:
        monkeypatch.setattr(servers, "_INSTALLS", ())
        monkeypatch.setattr(servers.shutil, "which", lambda *_, **__: None)
    repo.write(FIRST, f"{EXTENSIONS}{NOTES}{GRANT}")
    settings = completed(None, repo.root).replace(default_grants=False)
    report = check_all(repo.root, settings, None, process_environment(), print)
    assert report.ok and "pg_cron, http" in report.notes[0] and "pg_graphql" in report.notes[1]
    assert ("pgcrypto" in report.notes[0]) != has_initdb


def test_a_projects_own_stand_ins_still_load(check):
    own = "create schema vault; create table vault.secrets (id int); create table auth.mfa_factors (id int);"
    assert check(f"{own} alter table auth.users add column phone_change text", NOTES + GRANT).ok


def test_a_gap_in_the_preset_is_no_defect_of_the_project(check):
    helper = (
        "create function ok() returns boolean language plpgsql as 'begin return exists (table auth.sso_domains); end'"
    )
    report = check(NOTES + GRANT, helper, "create policy sso on notes for select to authenticated using (ok())")
    assert not report.findings and "missing from handrail's preset" in report.undecided[0].message


def test_only_what_a_branch_made_worse_is_reported(project):
    project.write(FIRST, NOTES + GRANT + LEAK)
    project.commit()
    assert project.report("db", "check", "--base", "main")["notes"] == ["1 more were there at the base already"]
    project.write("supabase/migrations/2.sql", "grant select on notes to anon")
    (finding,) = project.report("db", "check", "--base", "main")["findings"]
    assert finding["message"].startswith("an anonymous caller can read")
    assert "git knows no commit" in project.handrail("db", "check", "--base", "absent").stderr


def test_the_access_table(project):
    project.write(FIRST, (DATA / "postgres/isolation-base.sql").read_text())
    project.policy("[postgres]\ndefault_grants = true\n")
    tables = {each["table"]: each for each in json.loads(project.handrail("db", "access", "--json").stdout)["tables"]}
    assert tables["public.bills"] == {
        "table": "public.bills",
        "belongs_to": "a tenant in public.orgs through public.members",
        "anonymous": [],
        "stranger": [],
        "teammate": ["select"],
        "owner": ["select", "delete"],
    }
    assert "public.memos ---- ---- SIUD the user in user_id" in " ".join(
        project.handrail("db", "access").stdout.split()
    )


@pytest.mark.slow
@pytest.mark.parametrize(("sql", "run"), [("", "handrail db check"), (LEAK, "handrail db check --base main")])
def test_init_makes_it_a_proven_gate(repo, sql, run):
    repo.write(FIRST, NOTES + GRANT + sql)
    repo.commit()
    assert repo.handrail("init", "--detect", "--only", "secrets").returncode == 0
    assert f'[gate.db]\nrun = "{run}"' in (repo.root / "handrail.toml").read_text()
    assert repo.report("gate", "db")["gates"][0]["proof"] == "proven"
    repo.write(
        "supabase/migrations/2.sql", "grant delete on notes to anon; create policy d on notes for delete using (true)"
    )
    assert "anonymous caller can delete" in repo.shell("git add -A && git commit -m Open").stderr
