import os
import signal
import stat
import tempfile
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

from handrail.model.verdicts import UserError
from handrail.postgres import server as servers
from handrail.postgres.server import connect
from handrail.service.context import process_environment
from support.databases import GRANT, NOTES
from support.scratch import is_alive, wait_for

pytestmark = pytest.mark.slow

POLICY = '[postgres]\nmigrations = ["db/*.sql"]\npreset = "supabase"\n'
FUNCTION = "create function public.ping(n int) returns int language sql as 'select n';"
ON_SERVER = "select datname from pg_database union select rolname from pg_roles"


@pytest.fixture
def project(repo, server):
    repo.policy(POLICY)
    repo.write("db/1.sql", NOTES + GRANT)
    repo.env["HANDRAIL_DSN"] = server
    return repo


def test_a_finding_on_a_throwaway_server_whatever_the_environment_points_at(project):
    project.write("db/1.sql", NOTES)
    project.policy(POLICY.replace("[postgres]", "[postgres]\ndefault_grants = false"))
    project.env |= {"HANDRAIL_DSN": "", "PGHOSTADDR": "127.0.0.1", "PGPORT": "1", "PGSERVICE": "production"}
    report = project.report("db", "check", cwd=project.root / "db")
    assert report["findings"][0].pop("script").endswith("select * from public.notes;\nrollback;\n")
    assert report["findings"] == [
        {
            "check": "policies",
            "object": "public.notes",
            "message": "policy own is never reached by authenticated: permission denied for table notes",
            "role": "authenticated",
            "user": "10000000-0000-4000-8000-000000000001",
            "statement": "select * from public.notes",
            "fix": GRANT,
            "policy": "own",
        }
    ]
    assert report["examined"] == {
        "policies": 2,
        "isolation": 1,
        "definers": 0,
        "invariants": 0,
        "sealed": 0,
        "drift": 0,
        "registry": 0,
    }


def test_names_reach_the_terminal_as_text(project):
    project.write("db/2.sql", 'create policy "[red]\x1b[2J" on notes for delete using (true)')
    done = project.handrail("db", "check")
    assert done.returncode == 1
    assert r"policy [red]\x1b[2J is never reached" in done.stdout
    assert "examined policies   3" in done.stdout


def test_the_server_has_only_a_private_socket(server):
    with connect(server) as connection:
        assert connection.execute("show listen_addresses").fetchone() == ("",)
        assert stat.S_IMODE(os.stat(connection.info.host).st_mode) == 0o700


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_server_behind(project, how):
    with tempfile.TemporaryDirectory(dir="/tmp") as temp:
        os.chmod(temp, 0o1777)
        project.env |= {"HANDRAIL_DSN": "", "TMPDIR": temp}
        project.write("db/2.sql", "copy (select) to program 'touch reached'; select pg_sleep(100)")
        with project.start("db", "check") as process:
            wait_for(lambda: list(Path(temp).glob("*/data/reached")))
            postmaster = next(Path(temp).glob("*/data/postmaster.pid")).read_text().split()[0]
            process.send_signal(how)
            assert process.wait(30) != 0
        wait_for(lambda: not is_alive(postmaster) and not os.listdir(temp))


@pytest.mark.parametrize("ending", ["", "nonsense", "select pg_sleep(100)"])
def test_a_named_server_is_left_as_it_was(project, server, ending):
    project.write("db/2.sql", f"create role visitor; {ending}")
    with connect(server) as admin:
        before = set(admin.execute(ON_SERVER))
        with project.start("db", "check", "--dsn", server) as process:
            if "sleep" in ending:
                wait_for(lambda: admin.execute("select from pg_stat_activity where wait_event = 'PgSleep'").rowcount)
                process.terminate()
            assert process.wait(30) == {"": 0, "nonsense": 2}.get(ending, 143)
        assert set(admin.execute(ON_SERVER)) == before
        assert admin.execute("select to_regclass('public.notes')").fetchone() == (None,)


def test_a_bad_dsn_is_refused_without_its_password(project, server):
    for dsn in ("hunter2 and more", make_conninfo(server, user="missing", password="hunter2")):
        done = project.handrail("db", "check", "--dsn", dsn)
        assert done.returncode == 2
        assert "hunter2" not in done.stderr and "Traceback" not in done.stderr


def test_missing_binaries_come_with_how_to_install_them(monkeypatch):
    monkeypatch.setattr(servers, "_INSTALLS", ())
    monkeypatch.setattr(servers, "find_spec", lambda _: None)
    monkeypatch.setenv("PATH", "")
    with (
        pytest.raises(UserError, match="apt-get install postgresql"),
        servers.empty_database(None, process_environment()),
    ):
        pass


def test_an_unknown_key_is_named(project):
    project.policy(POLICY + '[[postgres.invariant]]\ntable = "t"\nholds = "x"\ntabel = "t"\n')
    done = project.handrail("db", "check")
    assert done.returncode == 2
    assert "line 7: unknown key `postgres.invariant.tabel`. The nearest valid key is `table`" in done.stderr


def test_register_writes_a_list_that_the_registry_then_holds_to(project):
    project.policy(f"# ours\n{POLICY}\n[protect]\nmode = 'warn'\n")
    project.write("db/2.sql", FUNCTION)
    assert project.handrail("db", "register").returncode == 0
    text = (project.root / "handrail.toml").read_text()
    assert text.startswith("# ours\n") and '"public.ping(integer)" = ["anon", "authenticated"]' in text
    assert "up to date" in project.handrail("db", "register").stdout
    project.write("db/3.sql", FUNCTION.replace("ping", "pong"))
    assert [each["object"] for each in project.report("db", "check")["findings"]] == ["public.pong"]


def test_register_with_nothing_to_list_still_denies_by_default(project):
    project.handrail("db", "register")
    project.write("db/2.sql", FUNCTION)
    assert not project.report("db", "check")["ok"]


def test_an_agent_may_check_but_not_register(project):
    assert project.before_shell("handrail db check").stdout == ""
    assert "[handrail: tamper]" in project.before_shell("handrail db register").stdout


def test_each_configured_check_and_a_gate_that_runs_them_are_proven(project):
    project.policy(
        POLICY + 'sealed = "notes.pin"\nfunctions = {}\ninvariant = [{ table = "notes", holds = "pin < 9" }]\n'
        '[gate.db]\nrun = "handrail db check"\ninputs = ["db/**"]\n'
    )
    project.write("db/1.sql", NOTES + "alter table notes add pin int; grant select (body) on notes to authenticated;")
    before = project.snapshot()
    report = project.report("prove", "db")
    assert [(each["name"], each["status"]) for each in (*report["gates"], *report["postgres"])] == [
        (name, "proven")
        for name in ("db", "policies", "isolation", "definers", "invariants", "sealed", "drift", "registry")
    ]
    assert project.snapshot() == before


def test_a_check_that_is_red_already_or_accepts_the_defect_is_not_proven(project):
    project.policy(POLICY + 'accept = [{ check = "policies", object = "notes", reason = "any" }]')
    assert project.report("prove", "db.policies")["postgres"][0]["status"] == "cannot fail"
    project.policy(POLICY)
    project.write("db/1.sql", NOTES)
    assert project.report("prove", "db.policies")["postgres"][0]["status"] == "broken"


def test_a_commit_that_loses_a_grant_is_refused(project):
    project.commit()
    project.policy(POLICY + '[gate.db]\nrun = "handrail db check"\nwhen = "commit"\n')
    project.install()
    project.env["PATH"] = os.defpath
    project.write("db/2.sql", "revoke select on notes from authenticated")
    refused = project.shell("git add db && git commit -m Tidy")
    assert refused.returncode != 0
    assert "policy own is never reached" in refused.stderr
