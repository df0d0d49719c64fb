"""Each interruption that was needless, with its harmful twin."""

import json
import uuid

import pytest

from support.projects import lay_out
from support.scratch import for_user, passed
from support.sessions import is_stopped


@pytest.fixture
def edit(repo):
    """Edits the installed settings between a call's two events, unless that is stopped and not approved."""
    repo.install()
    other = {"hooks": [{"type": "command", "command": "echo ping"}]}
    settings = repo.settings() | {"model": "one", "permissions": {"allow": ["Bash(ls)"]}}
    settings["hooks"]["Stop"].append(other)
    repo.save_settings(settings)

    def run(old, new, *, approve=False):
        given = {"file_path": str(repo.settings_path), "old_string": old, "new_string": new}
        call = {"tool_name": "Edit", "tool_input": given, "tool_use_id": uuid.uuid4().hex}
        is_asked = is_stopped(repo.hook("PreToolUse.write", **call))
        if approve or not is_asked:
            repo.write(repo.settings_path, repo.settings_path.read_text().replace(old, new, 1))
            assert not is_stopped(repo.hook("PostToolUse.bash_ok", **call))
        return is_asked

    return run


def test_settings_are_judged_by_what_an_edit_does(repo, session, edit):
    assert not edit('"one"', '"two"')
    assert edit("echo ping", "echo pong") and edit("Bash(ls)", "Bash(pwd)", approve=True)
    assert not edit("echo ping", "echo pong")
    for old, new in (
        ("handrail hook", "true"),
        ('"model"', '"disableAllHooks": true, "model"'),
        ('"env": {', '"env": {"CLAUDE_CODE_RESTRICTED": "1", '),
        ('"PreToolUse": [{', '"PreToolUse": [{"matcher": "Read", '),
        ('"two"', "2"),
        ('"two"', '"two",'),
    ):
        assert edit(old, new), new
    session.ask("Something else.")
    assert edit("echo pong", "echo ping")


def fail(repo, command, output="FAIL\texample.com/app\t0.2s"):
    call = {"tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
    is_blocked = is_stopped(repo.hook("PreToolUse.bash_ok", **call))
    if not is_blocked:
        repo.hook("PostToolUse.bash_ok", tool_response={"stdout": output}, **call)
    return is_blocked


@pytest.mark.parametrize(
    ("filters", "is_blocked"),
    [
        (["| tail -20", "| tail -60", "| head -60"], False),
        (["| tail -4", "| tail -12", "| grep -A8 FAIL"], False),
        (["| tail -1", "| tail -2", ""], False),
        (["| tail -20", "| tail -50", ""], True),
        (["| tail -20", "| tail -60", "| tail -n 30"], True),
        (["| grep FAIL"] * 3, True),
        (["; true", "| tail", "| head"], True),
        ([f"| tail -{number}" for number in range(1, 8)], True),
    ],
)
def test_a_red_run_may_be_repeated_to_see_more_of_it(repo, filters, is_blocked):
    assert [fail(repo, f"go test ./... 2>&1 {each}") for each in filters] == [*[False] * (len(filters) - 1), is_blocked]


def test_a_diagnostics_findings_are_no_failures(repo):
    assert not any(fail(repo, "git fsck 2>&1 | head", "error: refs/heads/old: invalid sha1 pointer") for _ in range(3))


def test_a_first_env_file_is_the_agents_for_that_session(repo, session):
    lay_out(repo, {".gitignore": ".env\n.env.local\n", ".env.example": "A=1", "api/.env": "the user's"}, "")
    session.person("git worktree add ~/side")
    session.begin()
    for line in ("cp .env.example .env", "echo B=2 >> .env", "cp api/.env ~/side/", "echo B=2 >> ~/side/.env"):
        assert passed(session.run(line)), line
    assert passed(repo.around("mkdir web; echo A=1 > web/.env")) and session.stop("Over.").returncode == 0
    for line in ("echo A=1 > api/.env.local", "cp .env api/.env", "rm api/.env"):
        assert is_stopped(session.call(line)), line
    assert "api/.env.local was created" in repo.around("echo A=1 > api/.env.local").stderr
    session.begin("next")
    assert is_stopped(session.call("echo C=3 >> .env"))
    repo.policy("[protect]\npaths = ['.env']")
    assert is_stopped(session.call("mkdir new; echo A=1 > new/.env"))


def test_a_stopped_call_gives_the_agent_no_env_file(repo, session):
    assert is_stopped(session.call("echo A=1 > .env; git push --force"))
    repo.write(".env", "the user's")
    assert is_stopped(session.call("echo A=1 > .env"))


def test_a_rules_message_keeps_its_spaces_and_emoji(repo):
    message = "Ask 10\u00a0times \U0001f469\u200d\U0001f4bb"
    repo.policy(f'[rule.a]\ncommand = "fly"\nmessage = "{message}\\u202e"\nblocks = "fly"\nallows = "ls"')
    assert f"{message}\\u202e" in repo.before_shell("fly").stderr


def rule(**keys):
    return "[rule.a]\nmessage = 'No.'\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


def test_a_rule_sees_reads_and_modules_and_doctor_names_one_that_cannot_fire(repo):
    reading = rule(tool='["Read", "Grep"]', path='"private/**"', blocks='"private/a"', allows='"b"')
    installing = rule(
        command='"pip install"', blocks='"python3 -m pip install x"', allows='"python x.py -m pip install"'
    )
    repo.policy(reading + installing.replace("rule.a", "rule.b"))
    repo.write("private/a", "")
    repo.install()
    assert is_stopped(repo.before("Grep", path="private")) and passed(repo.before_write("private/a", "1"))
    assert repo.report("prove", "rule.a", "rule.b")["ok"] and "cannot fire" not in repo.handrail("doctor").stdout
    repo.policy(rule(tool='"Read"', content='"secret"', blocks='"secret"', allows='"b"'))
    assert "rule.a cannot fire" in repo.handrail("doctor").stdout and for_user(repo.before_shell("ls")) == ""


def test_a_wait_of_codex_is_not_blamed_for_a_persons_edit(repo):
    repo.write(".env", "A=1")
    call = {
        "session_id": "s",
        "cwd": str(repo.root),
        "tool_name": "collaborationwait_agent",
        "tool_input": {},
        "tool_use_id": "1",
    }
    for event in ("SessionStart", "PreToolUse", "PostToolUse"):
        assert passed(repo.handrail("hook", "--host", "codex", stdin=json.dumps(call | {"hook_event_name": event})))
        repo.write(".env", event)
