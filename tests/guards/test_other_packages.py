"""A guard that another package offers through the entry-point group `handrail.guards`."""

import json
import shutil
import subprocess
import sys
import sysconfig
import tomllib

import pytest

import handrail
from support.scratch import DATA, for_user, github_token, passed

EXAMPLE = DATA.parents[1] / "examples/no-todo"
SOURCE = (EXAMPLE / "no_todo.py").read_text()


@pytest.fixture
def site(repo):
    """The packages of an environment of its own, in which handrail then runs."""
    folder = repo.home / "env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    repo.python = str(folder / "bin/python")
    packages = next(folder.glob("lib/*/site-packages"))
    ours = handrail.__path__[0].rpartition("/")[0]
    (packages / "ours.pth").write_text(f"{ours}\nimport site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    return packages


def install(site, source=SOURCE):
    """What pip leaves of the example."""
    offered = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]["handrail.guards"]
    (info := site / "no_todo-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: no-todo\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[handrail.guards]\n" + "".join(f"{k} = {v}\n" for k, v in offered.items()))
    (site / "no_todo.py").write_text(source)


def test_it_runs_only_with_its_table_and_takes_its_settings(repo, site):
    install(site, f"open({str(repo.home / 'imported')!r}, 'w')\n{SOURCE}")
    assert passed(repo.before_write("a.py", "# TODO"))
    assert not (repo.home / "imported").exists()
    repo.policy("[no_todo]")
    assert "[handrail: no_todo]" in repo.before_write("a.py", "# TODO").stderr
    assert repo.before_shell("echo '# TODO' >> a.py").returncode == 2
    repo.write("a.py", "# TODO\nx = 1\n")
    assert passed(repo.before_edit("a.py", "x = 1", "x = 2"))
    repo.policy("[no_todo]\nmode = 'warn'\nwords = ['FIXME']")
    assert passed(repo.before_write("b.py", "# TODO"))
    assert "b.py would gain a FIXME" in for_user(repo.before_write("b.py", "# FIXME"))
    repo.policy("[no_todo]\nword = ['FIXME']")
    assert "line 2: unknown key `no_todo.word`. The nearest valid key is `words`." in repo.handrail("prove").stderr


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (("", ""), "proven"),
        ((" > before", " < before"), "dead"),
        (('    yield Trial.write("f', "    1 / 0\n#"), "dead"),
    ],
    ids=["sound", "catches nothing", "its trials crash"],
)
def test_prove_covers_it(repo, site, change, status):
    install(site, SOURCE.replace(*change))
    repo.policy("[no_todo]")
    repo.handrail("init", "--only", "no_todo")
    assert [(each["name"], each["status"]) for each in repo.report("prove", "no_todo")["guards"]] == [
        ("no_todo", status)
    ]


@pytest.mark.parametrize("fault", ["1 / 0", "raise SystemExit(2)", "yield 'text'"])
def test_its_crash_or_output_costs_no_other_guard_its_say(repo, site, fault):
    install(site, SOURCE.replace("    for change in", f"    print('noise')\n    {fault}\n    for change in"))
    repo.policy("[no_todo]")
    reply = repo.before_write("a.py", "x = 1")
    assert reply.returncode == 0 and "no_todo crashed" in for_user(reply)
    assert json.loads(repo.before_shell("git push -f").stdout)["hookSpecificOutput"]["permissionDecision"] == "ask"
    assert repo.before_write("a.py", github_token()).returncode == 2


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import gone", "No module named 'gone'"),
        ("GUARD = 1", "is not a handrail.Guard"),
        (SOURCE.replace('name="no_todo"', 'name="secrets"'), "calls itself `secrets`"),
        (SOURCE.replace("    check=check,\n", ""), "lacks `check`"),
    ],
    ids=["import", "no guard", "name", "incomplete"],
)
def test_a_faulty_package_is_named_with_its_cause(repo, site, source, cause):
    install(site, source)
    repo.policy("\n[no_todo]")
    said = repo.handrail("explain", "ls").stderr
    assert "line 2: the guard `no_todo` cannot be used" in said and cause in said


def test_installing_and_removing_it_needs_no_init_and_keeps_the_rest_of_the_policy(repo, site):
    repo.policy("[protect]\npaths = 'mine'\n[no_todo]")
    assert "unknown key `no_todo`" in for_user(repo.before_write("a.py", "TODO"))
    install(site)
    assert repo.before_write("a.py", "TODO").returncode == 2
    shutil.rmtree(site / "no_todo-1.0.dist-info")
    (site / "no_todo.py").unlink()
    reply = repo.before_write("mine", "TODO", session="next")
    assert "[handrail: protect]" in reply.stderr and "unknown key `no_todo`" in for_user(reply)
