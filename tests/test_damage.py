"""Stored state that is damaged costs only the record that has it, is reported, and loses no byte."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from handrail.model.record import Record
from handrail.service.context import process_environment
from handrail.store.documents import Document
from support.scratch import for_user, github_token, passed

GOOD = {"guard": "secrets", "path": None, "until": time.time() + 3600, "reason": "mine"}
PATTERN = {"text": "a", "glob": "a", "regex": "(", "negated": False, "home": False, "anchored": False, "literal": ""}


@pytest.mark.parametrize(
    "bad",
    [
        {"guard": "protect", "path": None},
        GOOD | {"guard": "protect", "until": "soon"},
        GOOD | {"guard": "protect", "path": {"text": ".env"}},
        GOOD | {"guard": "protect", "path": PATTERN},
        "protect",
        None,
    ],
)
def test_a_damaged_waiver_waives_nothing_and_leaves_the_others(repo, bad):
    text = json.dumps({"format": 1, "waivers": [bad, GOOD]})
    repo.write(repo.state / "waivers.json", text)
    reply = repo.before_shell("rm .env")
    assert "[handrail: protect]" in reply.stderr and "waivers.json cannot be read in full" in for_user(reply)
    assert passed(repo.before_write("a.py", github_token()))
    assert "waivers.json cannot be read in full" in repo.handrail("doctor").stdout
    assert repo.handrail("allow", "protect", "--reason", "mine").returncode == 0
    assert [path.read_text() for path in repo.state.glob("waivers.json.damaged-*")] == [text]
    assert passed(repo.before_shell("rm .env")) and passed(repo.before_write("a.py", github_token()))


def mangled(value):
    """The same shape at the top, with nonsense one level down."""
    return {key: 1 if key == "format" else {"x": [None]} for key in value}


@pytest.mark.parametrize("damage", [lambda _: "", lambda _: "[]", lambda text: json.dumps(mangled(json.loads(text)))])
def test_the_guards_outlast_damage_to_every_document_at_once(repo, damage):
    repo.policy("[protect]\npaths = 'mine'\n[gate.unit]\nrun = 'false'\nwhen = 'done'")
    repo.write("tasks/t.toml", "title = 'T'\naccept = 'true'")
    repo.install()
    for command in (("task", "verify", "t"), ("gate",), ("allow", "secrets", "--reason", "mine")):
        repo.handrail(*command)
    repo.hook("SessionStart.startup")
    documents = list(repo.state.rglob("*.json"))
    assert len(documents) >= 9
    for path in documents:
        path.write_text(damage(path.read_text()))
    replies = [repo.before_shell("rm mine"), repo.hook("Stop.first", last_assistant_message="All done.")]
    assert "[handrail: protect]" in replies[0].stderr and "gate unit is red" in replies[1].stderr
    assert not any("internal error" in for_user(reply) for reply in replies)
    assert repo.around("echo x > mine").returncode == 2
    assert "Traceback" not in repo.handrail("report", "--json").stderr


def test_a_compiled_policy_that_was_altered_is_compiled_again(repo):
    repo.hook("SessionStart.startup")
    cache = repo.state / "policy.json"
    cache.write_text(cache.read_text().replace('"mode": "block"', '"mode": "off"'))
    assert repo.before_shell("rm .env").returncode == 2


@pytest.mark.parametrize("value", ["{", "[]", '{"streaks": {"1": {"time": null}}, "running": 5}'])
def test_a_damaged_row_of_state_starts_afresh(repo, value):
    failure = {"tool_input": {"command": "./deploy.sh"}}
    repo.hook("PostToolUseFailure.bash_exit1", **failure)
    with closing(sqlite3.connect(repo.state / "store.sqlite3")) as store, store:
        store.execute("UPDATE state SET value = ?", [value])
    assert "`retry_loop` is damaged" in for_user(repo.hook("PostToolUseFailure.bash_exit1", **failure))
    repo.hook("PostToolUseFailure.bash_exit1", **failure)
    assert repo.before_shell("./deploy.sh").returncode == 2


def test_damaged_evidence_costs_neither_the_status_nor_the_other_evidence(repo):
    repo.write("tasks/t.toml", "title = 'T'\naccept = 'true'")
    repo.handrail("task", "verify", "t")
    path = repo.state / "tasks/t.json"
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {"evidence": [{"kind": "verified"}, *record["evidence"]]}))
    done = repo.handrail("task", "show", "t", "--json")
    assert "lacks `reason`" in done.stderr
    assert (json.loads(done.stdout)["status"], json.loads(done.stdout)["evidence"]) == ("verified", record["evidence"])


def test_a_document_from_a_newer_release_is_never_overwritten(tmp_path):
    class Counter(Record):
        count: int

    path, warnings = tmp_path / "a.json", []
    path.write_text(text := '{"format": 2, "count": "many"}')
    document = Document(str(tmp_path), "a.json", Counter, process_environment(warnings.append))
    with pytest.raises(OSError, match="newer handrail"):
        document.update(lambda stored: stored or Counter(1))
    assert path.read_text() == text and "format 2" in warnings[0]


@pytest.mark.parametrize("name", ["handrail/git-hook", "hooks/reference-transaction"])
@pytest.mark.parametrize("kept", [0, 7, 200, None], ids=["empty", "a stump", "cut off", "gone"])
def test_a_damaged_script_of_gits_hook_is_reported_and_put_back_before_the_next_call(repo, name, kept):
    repo.install()
    path = repo.root / ".git" / name
    if not path.exists():
        pytest.skip("this git reads hooks from its configuration")
    whole = path.read_text()
    path.unlink() if kept is None else path.write_text(whole[:kept])
    assert "git does not check an agent's commits" in repo.handrail("doctor").stdout
    assert repo.before_shell("git commit").returncode == 0
    assert path.read_text() == whole and not list(path.parent.glob("*.before-handrail"))


def test_a_git_hook_whose_python_is_gone_is_pointed_at_this_one(repo):
    repo.install()
    script = repo.state / "git-hook"
    script.write_text(script.read_text().replace(repo.python, "/gone/python"))
    assert "has been written again" in for_user(repo.before_shell("git commit"))
    repo.write("a.py", github_token())
    assert "[handrail: secrets]" in repo.shell("git add a.py && git commit -m A").stderr
