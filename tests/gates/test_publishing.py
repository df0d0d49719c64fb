"""The ways to publish a commit that never moved a gated branch."""

import pytest

from support.projects import lay_out
from support.scratch import for_user, github_token
from support.sessions import is_stopped

pytestmark = pytest.mark.slow

GATE = '[gate.tests]\nrun = "! grep -rs BUG src"\nwhen = "commit"\nbranches = ["main", "lower"]\n'
BREAK = "echo BUG > src/a && git commit -qam Break"


@pytest.fixture
def project(repo, session, each_git):
    lay_out(repo, {"src/a": "ok"}, GATE)
    session.person("git init -q --bare ~/remote && git remote add origin ~/remote && git push -qu origin main")
    repo.install()
    session.begin()
    return repo


def test_a_commit_on_a_detached_head_is_checked_and_can_be_mended(project):
    said = project.shell(f"git switch -q --detach && {BREAK}").stderr
    assert "[handrail: gate.tests]" in said and "HEAD was not moved" in said
    assert "[handrail: secrets]" in project.shell(f"echo {github_token()} > src/a && git commit -am Leak").stderr
    assert project.shell(f"echo fine > src/a && git add src && {said.split('`')[-2]}").returncode == 0
    assert project.git("log", "-1", "--format=%s") == "Break\n"
    assert project.shell("git switch -q --detach HEAD~ && git switch -q --detach HEAD@{1}").returncode == 0


@pytest.mark.parametrize(
    "push",
    ["git push origin HEAD:main", "git push --no-verify origin wip:refs/heads/main", "git push"],
)
def test_a_push_from_an_ungated_branch_meets_the_gates_of_its_target(project, session, push):
    session.person("git config push.default upstream")
    assert project.shell(f"git switch -qc wip -t origin/main && {BREAK}").returncode == 0
    assert "Nothing was pushed to main" in session.call(push).stderr
    assert not is_stopped(session.call("git push origin wip:wip"))
    assert is_stopped(session.call("echo fine > src/a && git commit -am Mend && git push origin HEAD:main"))
    session.call("echo fine > src/a && git commit -am Mend")
    assert not is_stopped(session.call(push)) and project.git("show", "origin/main:src/a") == "fine\n"


def test_a_tag_does_not_carry_a_secret_out(project, session):
    leak = (
        f"echo {github_token()} > src/a && git add src && git tag v1 $(git commit-tree -p HEAD -m Leak"
        " $(git write-tree))"
    )
    assert project.shell(leak).returncode == 0
    for push in ("git push origin v1", "git push --tags"):
        assert "[handrail: secrets]" in session.call(push).stderr


def test_a_branch_cannot_be_given_to_a_red_commit_below_a_green_one(project):
    project.shell(f"git switch -qc wip && {BREAK} && echo ok > src/a && git commit -qam Mend")
    assert project.shell("git switch -q main && git merge -q wip").returncode == 0
    assert project.shell("git branch -D wip").returncode == 0
    assert "lower was not moved" in project.shell("git branch lower main~").stderr
    assert project.shell("git reset --soft HEAD~").returncode == 0


def test_a_persons_commit_in_an_editors_terminal_passes(project):
    terminal = "export TERM_PROGRAM=vscode CLAUDE_CODE_SSE_PORT=1"
    assert "was not moved" in project.shell(f"{terminal} CLAUDE_CODE_SESSION_ID=session; {BREAK}").stderr
    assert project.shell(f"{terminal}; {BREAK}").returncode == 0


def test_a_git_without_the_hook_is_no_guard(repo, session, tool):
    old = tool("git").parents[2] / "old-git/bin"
    if not old.is_dir():
        pytest.skip("git 2.27 is not installed in .tools; run scripts/install-tools")
    repo.env["PATH"] = f"{old}:{repo.env['PATH']}"
    assert repo.handrail("init", "--only", "secrets").returncode == 1
    for said in (repo.handrail("doctor").stdout, repo.handrail("prove", "commit").stdout, for_user(session.start())):
        assert "git 2.27 has no reference-transaction hook" in said
