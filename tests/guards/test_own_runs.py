import tomllib

import pytest

from handrail.model.events import Outcome
from handrail.shell.checks import may_check
from handrail.shell.own_runs import own_runs
from handrail.shell.walk import read_script
from handrail.text import summaries
from support.in_process import context_in
from support.projects import BREAK_SIGN, PYTHON, lay_out
from support.scratch import DATA, for_model, for_user, passed

RED, GREEN = "1 failed, 2 passed in 0.1s", "3 passed in 0.1s"
EXAMPLES = tomllib.loads((DATA / "summaries.toml").read_text(encoding="utf-8"))


def read(repo, line, ok, output):
    assert may_check(line)
    commands = read_script(line, str(repo.root), context_in(repo.root).env).commands
    runs = own_runs(commands, Outcome(ok, output), str(repo.root), 1)
    return [
        " ".join((run.kind, run.status, "whole" if run.is_whole else "part", *["elsewhere"] * (not run.time)))
        for run in runs
    ]


@pytest.mark.parametrize(
    ("line", "ok", "output", "expected"),
    [
        ("uv run pytest -q 2>&1 | tail -5", True, RED, ["tests failed whole"]),
        ("python -m pytest tests/test_a.py", False, "", ["tests failed part"]),
        ("pytest -k sign", True, GREEN, ["tests passed part"]),
        ("pytest", True, f"Task 2 failed\n{RED}", ["tests passed whole"]),
        ("pytest -s | tail -30", True, f"Task 2 failed\nFAILED a.py::b\n{RED}\n{GREEN}", ["tests passed whole"]),
        ("go test ./... | head -3", True, "ok  \tlib\t0.1s", []),
        ("go test ./... | grep FAIL", False, "", []),
        ("bun test | grep -c '(fail)'", True, "17", ["tests failed whole"]),
        ("bun test | grep -c fail", True, "1", []),
        ("set -o pipefail; cargo test | tail", False, "", ["tests failed whole"]),
        ("npm run lint && npm test", False, RED, ["tests failed whole"]),
        ("./setup.sh && make test", False, "no database", []),
        ("pnpm typecheck | tail", True, "a.ts(1,2): error TS2345: no", ["types failed whole"]),
        ("pytest --timeout=3", False, "pytest: error: unrecognized arguments: --timeout=3", []),
        ("mypy", False, "bash: mypy: command not found", []),
        ("pytest --collect-only", False, "", []),
        ("npm install -D jest", False, "", []),
        ("git stash; pytest | tail -1; git stash pop", True, RED, ["tests failed whole elsewhere"]),
        ("cd /srv/other && pytest", False, RED, ["tests failed part elsewhere"]),
        ("pytest; git commit -am x", True, RED, ["tests failed whole"]),
    ],
)
def test_what_a_line_showed(repo, line, ok, output, expected):
    assert read(repo, line, ok, output) == expected


def patterns():
    for group in ("RED", "RED_STARTER", "FAILED_TEST", "GREEN", "NOT_RUN"):
        table = getattr(summaries, group)
        for kind, named in table.items() if group in ("RED", "GREEN") else [("tests", table)]:
            yield from ((group, kind, name) for name in named)


@pytest.mark.parametrize(("group", "kind", "name"), list(patterns()))
def test_each_summary_pattern_has_examples_that_it_reads(group, kind, name):
    def is_read(line):
        summary = summaries.Summary(f"[test] {line}")
        is_green = summary.is_green(kind) and not summary.is_red(kind)
        answers = {"RED_STARTER": summary.was_stopped(), "GREEN": is_green, "NOT_RUN": summary.did_not_run()}
        return answers.get(group, summary.is_red(kind))

    # A name that stands under several kinds has examples for each.
    is_shared = name in ("go", "clean") and group in ("RED", "GREEN")
    assert (any if is_shared else all)(map(is_read, EXAMPLES[group][name]))


@pytest.fixture
def project(repo, session):
    lay_out(repo, PYTHON | {"README.md": ""}, "")
    session.begin()
    return repo


def test_a_red_run_behind_a_pipe_is_told_at_once_and_refutes_a_claim(project, session):
    session.run(BREAK_SIGN)
    told = for_model(session.run("pytest -q 2>&1 | tail -3"))
    assert "`pytest -q` failed" in told and "tests/test_lib.py::test_rejects" in told
    assert "test_rejects" in for_model(project.hook("SessionStart.compact"))
    session.run("echo more >> README.md && git commit -qam Simpler")
    assert "`pytest -q` failed when you last ran it" in session.stop("Done, all tests pass.").stderr
    assert session.stop("Lint is clean.").returncode == 0
    assert (
        "tests: failed in the agent's own run"
        in for_user(session.stop("One test fails.")) + project.handrail("receipt").stdout
    )
    assert not project.report("report", "--check")["ok"]


@pytest.mark.parametrize("edit", ["git checkout src", "rm tests/test_try.py"])
def test_a_red_run_says_nothing_once_a_file_has_changed(project, session, edit):
    session.run(BREAK_SIGN if "src" in edit else "echo 'def test_try(): assert 0' > tests/test_try.py")
    assert passed(session.run("pytest -q"))
    session.run(edit)
    reply = session.stop("Done, all tests pass.")
    assert reply.returncode == 0 and "tests: not run since the last edit" in for_user(reply)
