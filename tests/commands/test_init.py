"""`handrail init` and `handrail uninstall`."""

import json
import shutil
import tomllib

import pytest

from support.scratch import github_token

THEIRS = {
    "model": "opus",
    "env": {"GREETING": "grüß dich"},
    "hooks": {
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./handrail-like.sh"}]}],
        "Stop": [],
    },
}
QUICK = ("--only", "approval")


def files(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "handrail" not in path.parent.name
    }


def test_init_guards_a_fresh_repository_from_a_subdirectory(repo):
    done = repo.handrail("init", cwd=repo.write("src/a.py", "").parent)
    assert done.returncode == 0, done.stdout
    assert "task tools are switched on" in done.stdout
    assert "dead" not in done.stdout
    assert repo.settings()["env"] == {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}
    assert repo.git("status", "--porcelain") == "?? handrail.toml\n?? src/\n"


@pytest.mark.parametrize("existing", [None, json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"])
def test_init_is_repeatable_and_uninstall_undoes_it_exactly(repo, existing):
    if existing:
        repo.write(repo.settings_path, existing)
    before = files(repo.root)
    repo.handrail("init", "--only", "false_done")
    once = files(repo.root)
    assert once != before
    assert "in place already" in repo.handrail("init").stdout
    assert files(repo.root) == once
    assert repo.handrail("uninstall").returncode == 0
    assert files(repo.root) == before


def test_uninstall_keeps_what_the_user_made_their_own(repo):
    repo.save_settings({"env": {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}})
    repo.handrail("init", "--only", "false_done")
    repo.policy("# mine")
    settings = repo.settings()
    settings["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "say done"})
    repo.save_settings(settings)
    repo.hook("SessionStart.startup")
    repo.handrail("uninstall")
    assert repo.settings() == {
        "env": {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"},
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
    }
    assert (repo.root / "handrail.toml").exists()
    assert (repo.state / "store.sqlite3").exists()


def test_settings_keep_their_symlink_and_mode(repo):
    target = repo.write(repo.home / "dotfiles.json", "\ufeff{}")
    target.chmod(0o600)
    repo.settings_path.parent.mkdir()
    repo.settings_path.symlink_to(target)
    assert repo.handrail("init", *QUICK).returncode == 0
    assert repo.settings_path.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("text", "cause"), [('{\n"a": 1,\n}', "not valid JSON"), ("[]", "JSON object"), ('{"hooks": []}', "`hooks`")]
)
def test_settings_that_cannot_be_merged_are_left_alone(repo, text, cause):
    repo.write(repo.settings_path, text)
    before = files(repo.root)
    done = repo.handrail("init")
    assert done.returncode == 2
    assert "settings.local.json" in done.stderr and cause in done.stderr
    assert files(repo.root) == before


def test_a_dry_run_changes_nothing(repo):
    before = sorted(repo.root.rglob("*"))
    assert "would create handrail.toml" in repo.handrail("init", "--dry-run").stdout
    assert sorted(repo.root.rglob("*")) == before


def test_only_sets_the_modes_and_keeps_the_rest_of_a_policy(repo):
    repo.policy("# ours\n[secrets]\nmode = 'warn'\n[approval]\nmode = 'off'\n")
    assert repo.handrail("init", "--only", "secrets,approval").returncode == 0
    text = (repo.root / "handrail.toml").read_text()
    assert text.startswith("# ours\n")
    assert {name: table["mode"] for name, table in tomllib.loads(text).items() if table["mode"] != "off"} == {
        "secrets": "warn",
        "approval": "on",
    }
    assert "env" not in repo.settings()
    assert repo.handrail("init", "--only", "secret").returncode == 2


def test_project_scope_names_no_path_of_this_machine(repo):
    assert repo.handrail("init", "--scope", "project", *QUICK).returncode == 0
    assert repo.python not in (repo.root / ".claude/settings.json").read_text()


def test_user_scope_is_removed_only_on_request(repo):
    assert repo.handrail("init", "--scope", "user", *QUICK).returncode == 0
    assert "--scope user" in repo.handrail("uninstall").stdout
    assert (repo.home / ".claude/settings.json").exists()
    repo.handrail("uninstall", "--scope", "user")
    assert list(files(repo.home)) == [repo.home / ".gitconfig"]


def test_outside_git_the_state_sits_beside_the_policy(repo):
    shutil.rmtree(repo.root / ".git")
    assert repo.handrail("init", *QUICK).returncode == 0
    repo.policy("[secrets]\nallow = ['/a.py']")
    given = {"file_path": str(repo.root / "a.py"), "content": github_token()}
    assert repo.hook("PreToolUse.write", cwd=str(repo.write("src/b", "").parent), tool_input=given).returncode == 0
    assert (repo.root / ".handrail/store.sqlite3").exists()


def test_uninstall_undoes_the_sandbox_too(repo):
    theirs = {"permissions": {"deny": ["Read(secret)"]}, "sandbox": {"enabled": False}}
    repo.write(repo.settings_path, json.dumps(theirs, indent=2) + "\n")
    before = files(repo.root)
    repo.install(sandboxed=True)
    assert repo.settings()["sandbox"]["enabled"] is True
    repo.handrail("uninstall")
    assert files(repo.root) == before
