"""The ways in which a committed policy could vanish."""

import json

import pytest

from support.projects import lay_out
from support.scratch import for_user, passed

RULE = '[rule.deploy]\ncommand = "fly deploy"\nmessage = "No."\nblocks = "fly deploy"\nallows = "ls"\n'


def test_it_holds_on_a_branch_from_before_it_but_not_once_it_is_deleted(repo):
    lay_out(repo, {"a": ""})
    repo.git("branch", "old")
    lay_out(repo, {}, RULE)
    repo.git("switch", "old")
    reply = repo.before_shell("fly deploy")
    assert reply.returncode == 2 and "that of main is in force" in for_user(reply)
    assert repo.handrail("explain", "fly deploy").returncode == 1
    repo.shell("git switch -c without main && git rm handrail.toml && git commit -m Gone", agent=False)
    assert passed(repo.before_shell("fly deploy"))


def test_a_bare_clone_named_dot_git_has_the_policy_and_gates_of_its_worktree(repo):
    lay_out(repo, {"a": ""}, RULE + "[gate.a]\nrun = 'test -e a'")
    repo.shell("git clone --bare . ~/beside/.git && git -C ~/beside worktree add main", agent=False)
    repo.root = repo.home / "beside/main"
    assert repo.before_shell("fly deploy").returncode == 2
    assert repo.report("gate", "--commit", "HEAD")["ok"] and repo.report("gate")["ok"]


@pytest.mark.parametrize(
    "newer",
    [
        "later = 1\n",
        "[later]\n",
        "[retry_loop]\nlater = 1\nstrikes = 'many'\n",
        "[rule.half]\nlater = 'x'\nmessage = 'No.'\nblocks = 'a'\nallows = 'b'\n",
    ],
)
def test_what_is_understood_of_a_newer_policy_is_kept(repo, newer):
    repo.policy(f"{newer}{RULE}[protect]\npaths = ['a.lock']\nlater = 1\n")
    reply = repo.before_shell("fly deploy")
    assert reply.returncode == 2 and "later" in for_user(reply) and "rest of the policy is in force" in for_user(reply)
    assert repo.before_shell("touch a.lock; echo 1 > a.lock").returncode == 2
    repo.policy(f"{newer}[protect]\npaths = ['b.lock']\n")
    assert repo.before_shell("echo 1 > b.lock").returncode == 2


@pytest.mark.slow
@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_a_teammates_clone(repo, host):
    assert repo.handrail("init", "--scope", "project", "--host", host, "--only", "secrets").returncode == 0
    repo.commit()
    repo.git("clone", ".", str(clone := repo.home / "clone"))
    report = repo.report("prove", cwd=clone)
    assert report["ok"] and any("when the first session starts" in note for note in report["notes"])
    hooks = json.loads(next(clone.glob(f".{host}/*.json")).read_text())["hooks"]
    repo.env["PATH"] = "/usr/bin:/bin"
    replies = {
        event: repo.run("sh", "-c", groups[0]["hooks"][0]["command"], cwd=clone) for event, groups in hooks.items()
    }
    assert "not installed" in for_user(replies.pop("SessionStart")) and all(map(passed, replies.values()))
