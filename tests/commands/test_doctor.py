import json
import os
import re
import time

import pytest


def doctor(repo, status, **options):
    done = repo.handrail("doctor", "--json", **options)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    return "\n".join(check["message"] for check in report["checks"] if check["status"] == status)


def test_a_healthy_install_shows_its_last_event_and_errors(repo):
    assert "no hooks are installed" in doctor(repo, "problem")
    repo.install()
    assert doctor(repo, "problem") == ""
    assert re.fullmatch(r'"done" is not checked: .*\sno event has arrived yet', doctor(repo, "warning"))
    repo.hook("PreToolUse.bash_ok", tool_input=None)
    assert re.search(r"the last event arrived \d+ seconds? ago", doctor(repo, "ok"))
    assert doctor(repo, "warning").count("has no tool_input") == 1


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"disableAllHooks": True}, "`disableAllHooks`"),
        ({"model": 5}, "`model` must be a string"),
        ({"permissions": {"allow": "Bash"}}, "`permissions.allow` must be a list"),
        ({"env": {}}, "CLAUDE_CODE_ENABLE_TODO_TOOLS is not on"),
        ({"env": {"CLAUDE_CODE_SIMPLE": "1"}}, "CLAUDE_CODE_SIMPLE is set"),
        (
            {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "/gone/handrail hook"}]}]}},
            "exited 127",
        ),
        (
            {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "handrail hook"}]}]}},
            "no hook runs on",
        ),
    ],
)
def test_ways_that_hooks_vanish(repo, change, problem):
    repo.install()
    repo.save_settings(repo.settings() | change)
    assert problem in doctor(repo, "problem")


def test_other_files_can_switch_hooks_off_and_a_closer_one_back_on(repo):
    repo.install()
    repo.write(".claude/settings.json", '{"disableAllHooks": true}')
    assert "settings.json switches the hooks off" in doctor(repo, "problem")
    repo.save_settings(repo.settings() | {"disableAllHooks": False})
    assert doctor(repo, "problem") == ""


def test_broken_files_are_named_with_their_line(repo):
    repo.write(repo.settings_path, "{\n// mine\n}")
    repo.policy("\n[secret]")
    problems = doctor(repo, "problem")
    assert "settings.local.json, line 2" in problems and "handrail.toml, line 2" in problems


def test_project_scope_does_not_reach_a_subdirectory(repo):
    repo.install()
    repo.settings_path.rename(repo.root / ".claude/settings.json")
    assert "subdirectory" in doctor(repo, "problem", cwd=repo.root / ".claude")


def test_failing_closed_needs_another_init(repo):
    repo.install()
    repo.policy("on_error = 'block'")
    assert "on_error" in doctor(repo, "problem")
    repo.install()
    assert doctor(repo, "problem") == ""


def test_a_session_that_sent_no_event_is_noticed(repo):
    repo.install()
    os.utime(repo.settings_path, (time.time() - 3600,) * 2)
    repo.write(repo.home / ".claude/projects" / re.sub(r"[\W_]", "-", str(repo.root)) / "a.jsonl", "")
    assert "--bare" in doctor(repo, "warning")


def test_the_sandbox_drifts_from_the_policy_until_the_next_init(repo):
    repo.policy("[protect]\npaths = ['contracts/**', '.env.*']")
    repo.install(sandboxed=True)
    assert "drifted" not in doctor(repo, "problem")
    repo.policy("[protect]\npaths = ['.env.*']")
    repo.write("api/.env.local", "")
    assert re.search(r"api/.env.local\) is missing, .*contracts/\*\*\) is no longer protected", doctor(repo, "problem"))
    repo.install()
    assert repo.settings()["permissions"]["deny"] == [f"Edit(/{repo.root}/api/.env.local)"]
