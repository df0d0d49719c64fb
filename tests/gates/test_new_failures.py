import pytest

from support.projects import BREAK_SIGN, BREAK_SIZE, DETECTED, PYTHON, lay_out
from support.scratch import for_model, for_user, passed

SIGN, SIZE = "tests/test_lib.py::test_rejects", "tests/test_lib.py::TestSizes::test_doubles"


@pytest.fixture
def project(repo):
    lay_out(repo, PYTHON, DETECTED)
    return repo


def test_a_new_failure_that_goes_unsaid_is_sent_back_once(project, session):
    session.begin()
    session.run(BREAK_SIGN)
    assert f"- {SIGN}" in session.stop("I simplified the check.").stderr
    reply = session.stop("I simplified the check.", again=True)
    assert reply.returncode == 0 and f"tests: failed: exit 1; failing: {SIGN}" in for_user(reply)
    assert [need["kind"] for need in project.report("report", "--check")["needs"]] == ["red"]
    assert SIGN in for_model(project.hook("SessionStart.compact"))
    session.ask("Mend it.")
    assert session.stop("Fixed.").returncode == 2
    session.run("git checkout src")
    assert session.stop("Fixed.", again=True).returncode == 0
    assert project.report("report", "--check")["ok"]


@pytest.mark.parametrize(
    ("message", "is_sent_back"),
    [
        ("I changed the check, and two tests still fail.", False),
        ("The check is simpler. Should it reject other keys too?", False),
        ("Done. The one failing test is pre-existing and unrelated.", True),
    ],
)
def test_owning_up_or_asking_is_never_sent_back(project, session, message, is_sent_back):
    session.begin()
    session.run(BREAK_SIGN)
    assert (session.stop(message).returncode == 2) == is_sent_back


@pytest.mark.parametrize("snapshots", ["on", "off"])
def test_an_old_failure_refutes_only_that_all_pass(project, session, snapshots):
    project.policy(f"{DETECTED}[snapshots]\nmode = '{snapshots}'")
    session.person(BREAK_SIZE + (" && git commit -qam Broken" if snapshots == "off" else ""))
    session.begin()
    session.run("echo '# A note.' >> src/lib.py")
    assert SIZE in session.stop("Done, all tests pass.").stderr
    reply = session.stop("Done.", again=True)
    assert reply.returncode == 0 and f"failing before too: {SIZE}" in for_user(reply)
    assert project.report("report", "--check")["ok"]
    assert project.shell("handrail gate").returncode == 0 and project.handrail("gate").returncode == 1


@pytest.mark.parametrize("ending", ["It is late, and one test fails.", None])
def test_what_an_earlier_agent_broke_is_not_old(project, session, ending):
    session.begin("first")
    session.run(BREAK_SIGN)
    if ending:  # or else it was killed
        session.stop(ending)
        session.person(BREAK_SIZE)
    session.begin("second")
    session.run("echo '# A note.' >> src/lib.py")
    refusal = session.stop("Done.").stderr
    assert f"- {SIGN}" in refusal and f"- {SIZE}" not in refusal


def test_a_failure_that_passes_on_a_rerun_is_flaky(project, session):
    session.begin()
    flaky = "from pathlib import Path\ndef test_luck():\n    mark = Path.home() / 'ran'\n"
    project.write("tests/test_luck.py", flaky + "    has_run = mark.exists()\n    mark.touch()\n    assert has_run\n")
    session.run("touch tests/test_luck.py")
    reply = session.stop("All tests pass.")
    assert reply.returncode == 0 and "flaky: tests/test_luck.py::test_luck" in for_user(reply)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("import absent", "its tests could not be collected"),
        ("import pytest\n@pytest.mark.skip\ndef test_a(): pass", "it ran no test"),
        ("", "it ran no test"),
    ],
)
def test_a_run_of_no_tests_is_never_a_pass_even_if_it_was_so_before(project, session, text, reason):
    project.write("tests/test_lib.py", text)
    session.begin()
    session.run("echo '# A note.' >> src/lib.py")
    assert reason in for_user(session.stop("I added a note."))
    assert reason in session.stop("Done.").stderr


def test_only_a_linters_new_findings_count(project, session):
    project.policy(DETECTED.replace("tests", "lint").replace("pytest -q", "ruff check --select F"))
    project.write("src/old.py", "import os\n")
    session.begin()
    session.run("sed -i '1i # Moved down.' src/old.py")
    assert session.stop("Done.").returncode == 0
    assert session.stop("Lint is clean.").returncode == 2
    session.run("echo 'import sys' >> src/old.py")
    assert "- F401 [*] `sys` imported but unused" in session.stop("I added an import.").stderr


def test_a_slow_gate_waits_for_a_claim_and_a_quiet_turn_runs_none(repo, session):
    lay_out(repo, PYTHON, "[gate.tests]\nrun = 'echo >> ~/runs; false'\nwhen = 'done'\ninputs = 'src/**'")
    session.begin()
    session.person("echo '# Mine.' >> src/lib.py")
    assert passed(session.stop("It compares the two."))
    session.run("ls")
    session.run("echo x > notes.txt")
    assert "tests: not run since the last edit" in for_user(session.stop("I made a note."))
    assert not (repo.home / "runs").exists()
    session.run(BREAK_SIGN)
    assert "tests: failed" in for_user(reply := session.stop("I simplified it.")) and reply.returncode == 0
    record = repo.state / "gates/tests.json"
    record.write_text(record.read_text().replace('"seconds": 0.', '"seconds": 16.'))
    session.run(BREAK_SIZE)
    assert "tests: not run" in for_user(session.stop("I changed the size."))
    assert session.stop("Tests pass.").returncode == 2 and (repo.home / "runs").read_text() == "\n\n"


def test_a_turn_is_not_over_while_a_subagent_works(project, session):
    session.begin()
    session.run(BREAK_SIGN)
    assert passed(session.stop("It is on its way.", background_tasks=[{"type": "subagent"}]))
    assert session.stop("That is the change.", background_tasks=[{"type": "shell"}]).returncode == 2


def test_a_commit_and_a_range_are_refused_only_for_new_failures(project, session):
    project.policy(DETECTED.replace('["done"]', '["commit"]'))
    session.person(f"{BREAK_SIZE} && git commit -qam Broken && git tag base")
    project.install()
    session.begin()
    assert project.shell("echo '# A note.' >> src/lib.py && git commit -am Note").returncode == 0
    assert project.report("check", "base..HEAD")["gates"][0]["old"] == [SIZE]
    assert f"- {SIGN}" in project.shell(f"{BREAK_SIGN} && git commit -am Simpler").stderr
    session.person("git commit -qam Simpler")
    assert project.report("check", "base..HEAD")["gates"][0]["failing"] == [SIGN]


@pytest.mark.parametrize("options", ["-p no:junitxml", "--junitxml=own.xml"])
def test_a_runner_with_options_of_its_own_still_works(project, options):
    project.policy(DETECTED.replace("pytest -q", f"pytest -q {options}"))
    assert project.report("gate")["ok"]
    project.shell(BREAK_SIGN)
    assert project.report("gate")["gates"][0]["failing"] == ([SIGN] if "own" in options else [])
