"""One quick pass each through a commit, a crew and an install. The slow tests go into their details."""

import json

import pytest

from support.scratch import github_token, passed

GATE = "[gate.tests]\nrun = '! grep -r BUG src'\ninputs = 'src/**'\nwhen = 'commit'\n"
CREW = """
[role.a]
writes = ["a/**"]
[crew]
contract = ["contract"]
agent = ["sh", "-c", "mkdir a; cat > a/brief; git add a; git commit -m Brief"]
"""
GUARDS = "protect tamper destructive false_done secrets context_cap retry_loop approval briefing boundary".split()


def only(*guards):
    """The other guards are off, so that proofs are short."""
    return "".join(f"{name}.mode = 'off'\n" for name in GUARDS if name not in guards)


def subjects(repo):
    return repo.git("log", "--format=%s").splitlines()


def test_git_refuses_an_agents_commit_of_a_secret_and_passes_a_persons(repo):
    repo.write("README", "")
    repo.commit("Start")
    repo.install()
    repo.write("key", github_token())
    refusal = repo.shell("git add key && git commit -m Agent").stderr
    assert "[handrail: secrets]" in refusal and github_token() not in refusal
    assert passed(repo.shell("git commit -qm Person", agent=False))
    assert subjects(repo) == ["Person", "Start"]


def test_a_red_gate_refuses_a_commit_and_a_green_one_passes_it(repo):
    repo.policy(GATE)
    repo.write("src/a", "")
    repo.commit("Start")
    repo.install()
    refusal = repo.shell("echo BUG > src/a && git commit -am Red").stderr
    assert "gate tests is red" in refusal and "src/a:BUG" in refusal
    assert repo.shell("echo fine > src/a && git commit -am Green").returncode == 0
    assert subjects(repo) == ["Green", "Start"]


def test_a_crew_of_one_role_lands_a_task(repo):
    repo.policy(only("approval") + CREW)
    repo.write("contract", "v1")
    repo.write("tasks/t.toml", "title = 'Keep the brief'\nrole = 'a'\naccept = 'ls a/brief'")
    repo.commit("Start")
    repo.install()
    done = repo.handrail("crew", "run")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Keep the brief" in repo.git("show", "integration:a/brief")
    task = json.loads(repo.handrail("task", "show", "t", "--json").stdout)
    assert (task["status"], task["evidence"][-1]["commit"]) == (
        "verified",
        repo.git("rev-parse", "integration").strip(),
    )
    assert subjects(repo) == ["Start"] and not (repo.root / "a").exists()


def test_hooks_for_codex_and_gemini_are_installed_and_removed_without_a_trace(repo):
    exclude = repo.write(".git/info/exclude", "mine\n")
    done = repo.handrail("init", "--host", "codex", "--host", "gemini", "--only", "approval")
    assert done.returncode == 0, done.stdout + done.stderr
    for settings, event, recorded in (
        (".codex/hooks.json", "UserPromptSubmit", "codex/user_prompt_submit"),
        (".gemini/settings.json", "BeforeAgent", "gemini/before_agent"),
    ):
        [group] = json.loads((repo.root / settings).read_text())["hooks"][event]
        payload = json.dumps(repo.payload(recorded, prompt="What exactly am I approving?"))
        assert "[handrail: approval]" in repo.run("sh", "-c", group["hooks"][0]["command"], stdin=payload).stdout
    assert repo.git("status", "--porcelain") == "?? handrail.toml\n"
    assert repo.handrail("uninstall").returncode == 0
    assert [path.name for path in repo.root.iterdir()] == [".git"] and exclude.read_text() == "mine\n"


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_a_crew_runs_in_a_project_that_has_only_another_hosts_hooks(repo, host):
    repo.policy(only("approval") + CREW)
    repo.write("contract", "v1")
    repo.write("tasks/t.toml", "title = 'Keep the brief'\nrole = 'a'\naccept = 'ls a/brief'")
    repo.commit("Start")
    assert "no hooks are installed" in repo.handrail("crew", "run").stderr
    repo.handrail("init", "--host", host)
    done = repo.handrail("crew", "run")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "trust" in done.stdout
