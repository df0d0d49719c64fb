"""Hooks that run side by side: nothing slow happens under a lock, every wait ends, and no update is lost."""

import fcntl
import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from handrail.model.events import Origin, TurnEnd
from handrail.service import journal, watch
from handrail.service.context import process_environment
from handrail.service.hook import answer
from support.in_process import receive
from support.scratch import for_user, passed, wait_for


@contextmanager
def stuck_in_git(repo, payload):
    """A hook that waits in a clean filter until the block ends."""
    began, go = repo.home / "began", repo.home / "go"
    repo.git("config", "filter.slow.clean", f"mkdir {began} && until [ -e {go} ]; do sleep 0.05; done; cat")
    argv, pipe = (repo.python, "-I", "-m", "handrail", "hook"), subprocess.PIPE
    with subprocess.Popen(argv, cwd=repo.root, env=repo.env, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as hook:
        try:
            hook.stdin.write(json.dumps(payload))
            hook.stdin.close()
            wait_for(began.exists)
            yield hook
            assert hook.poll() is None
        finally:
            go.touch()
            hook.wait()
            hook.said = hook.stdout.read() + hook.stderr.read()


def test_a_slow_start_of_one_session_keeps_no_other_waiting(repo):
    repo.policy("on_error = 'block'\n[gate.unit]\nrun = 'true'\nwhen = 'done'")
    repo.write(".gitattributes", "*.bin filter=slow")
    repo.write("model.bin", "large")
    repo.write(".env.local", "")
    with stuck_in_git(repo, repo.payload("SessionStart.startup", session_id="slow")) as hook:
        assert passed(repo.around("true")) and passed(repo.before_write("a.txt", "hi"))
    assert "has not passed on this content" in hook.said and "internal error" not in hook.said


def test_a_slow_look_at_the_disk_keeps_no_other_hook_waiting(repo):
    repo.write(".gitattributes", "*.bin filter=slow")
    repo.write("model.bin", "large")
    repo.write(".env.local", "")
    repo.commit()
    call = {"tool_use_id": "slow", "session_id": "slow"}
    repo.hook("PreToolUse.bash_ok", **call)
    repo.write(".env", "A=1")
    os.utime(repo.root / "model.bin", (0, 0))
    with stuck_in_git(repo, repo.payload("PostToolUse.bash_ok", **call)) as hook:
        assert passed(repo.hook("PreToolUse.bash_ok"))
    assert ".env was created" in hook.said and "internal error" not in hook.said


def test_a_lock_on_the_watch_that_is_never_released_is_reported_and_hides_no_violation(repo, monkeypatch):
    monkeypatch.setattr(watch, "LOCK_SECONDS", 0.05)
    repo.policy("[protect]\npaths = ['.env']\non_change = 'restore'")
    repo.hook("PreToolUse.bash_ok", tool_use_id="call")
    repo.write(".env", "A=1")
    folder = os.open(repo.state / "watch", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    verdict = answer(receive("claude", repo.payload("PostToolUse.bash_ok", tool_use_id="call")))
    os.close(folder)
    assert ".env was created\n" in verdict.message and "is locked by another process" in verdict.notices[0]
    assert (repo.root / ".env").exists()


def test_an_update_that_another_hook_got_in_first_is_not_overwritten(repo, monkeypatch):
    def created(number):
        task = {"task": {"id": str(number), "subject": f"Task {number}"}}
        return repo.payload("PostToolUse.task_create", tool_response=task)

    commit, waiting = journal.StoredJournal.commit, [created(1)]

    def after_the_other(*given, **options):
        while waiting:
            repo.handrail("hook", stdin=json.dumps(waiting.pop()))
        commit(*given, **options)

    monkeypatch.setattr(journal.StoredJournal, "commit", after_the_other)
    answer(receive("claude", created(2)))
    said = repo.hook("Stop.first", last_assistant_message="All done.").stderr
    assert "[pending] Task 1" in said and "[pending] Task 2" in said


def test_parallel_calls_are_all_known_to_the_watch(repo):
    repo.hook("SessionStart.startup")
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda id: repo.hook("PreToolUse.bash_ok", tool_use_id=id), "abcdefgh"))
    assert [for_user(reply) for reply in replies] == [""] * 8
    [activity] = repo.state.glob("watch/*.activity.json")
    assert sorted(json.loads(activity.read_text())["calls"]) == [f"session {id}" for id in "abcdefgh"]


@pytest.mark.parametrize("call", ["ask", "run"])
def test_a_git_that_hangs_is_given_up_on(repo, call):
    git = process_environment().replace(deadline=time.monotonic() + 0.1).git(repo.root)
    with pytest.raises(TimeoutError, match="took too long"):
        getattr(git.with_config("alias.hang=!exec sleep 5 >/dev/null 2>&1"), call)("hang")


def test_an_event_is_judged_in_the_environment_that_it_is_given(repo):
    """Nothing below the edge may ask the process, or one process could not serve many agents."""
    repo.policy("[protect]\npaths = '~/notes'\n[role.dev]\nwrites = ['src/**']")
    env = process_environment().replace(variables=repo.env | {"HANDRAIL_ROLE": "dev"}, cwd="/", clock=lambda: 1000.0)
    payload = type(receive("claude", {}))(
        repo.payload("PreToolUse.bash_ok", tool_input={"command": "rm ~/notes a.txt"}), env
    )
    assert {ruling.guard for ruling in answer(payload).rulings} == {"protect", "boundary"}
    assert {json.loads(line)["time"] for line in repo.handrail("log", "--json").stdout.splitlines()} == {1000}


def test_a_record_is_frozen_and_takes_just_its_fields():
    origin = Origin("session")
    with pytest.raises(AttributeError, match="frozen"):
        origin.session = "other"
    with pytest.raises(AttributeError, match="frozen"):
        del origin.session
    with pytest.raises(TypeError, match="no field `sesion`"):
        origin.replace(sesion="other")
    with pytest.raises(TypeError, match="two for one field"):
        Origin("one", session="other")
    with pytest.raises(TypeError, match="lacks `message`"):
        TurnEnd(origin)
