import json

import pytest

from support.scratch import for_model, for_user, github_token, passed
from support.secrets_gen import Dice

TOKEN = github_token()
LINE = f'token = "{TOKEN}"\n'


def test_a_block_gives_type_length_and_line_and_never_the_secret(repo):
    reply = repo.before_write(f"src/{TOKEN}.py", f"import os\n\n{LINE}")
    assert reply.returncode == 2
    assert reply.stderr.splitlines()[:2] == [
        "GUARDRAIL: content looks like it contains a secret:",
        f"   - GitHub personal access token: {TOKEN[:5]}...(40 chars), src/{TOKEN[:5]}...(40 chars).py line 3",
    ]
    assert [entry[:2] for entry in repo.log()] == [("block", "secrets")]
    stored = b"".join(path.read_bytes() for path in repo.state.rglob("*") if path.is_file())
    assert TOKEN[:6] not in reply.stdout + reply.stderr + stored.decode("latin-1")


def test_an_edit_is_placed_by_its_line_in_the_file(repo):
    repo.write("a.py", "a = 1\r\nb = 2\r\ntoken = None\r\n")
    assert "a.py line 3" in repo.before_edit("a.py", "b = 2\ntoken = None\n", f"b = 2\n{LINE}").stderr


def test_an_edit_that_completes_a_token_is_caught(repo):
    repo.write("a.py", 'token = "ghp_TODO"\n')
    assert repo.before_edit("a.py", "TODO", TOKEN[4:]).returncode == 2


def test_multi_edit_and_notebook_edit_are_covered(repo):
    path = str(repo.write("a.py", "a\nb\n"))
    edits = [{"old_string": "a", "new_string": "c"}, {"old_string": "b", "new_string": LINE}]
    assert repo.before("MultiEdit", file_path=path, edits=edits).returncode == 2
    assert repo.before("NotebookEdit", notebook_path="n.ipynb", new_source=LINE).returncode == 2


def test_a_secret_that_is_there_already_blocks_only_a_further_copy(repo):
    repo.write("a.py", f"x = 1\n{LINE}")
    repo.write("n.ipynb", json.dumps({"cells": [{"source": LINE}]}))
    assert passed(repo.before_edit("a.py", "x = 1", "x = 2"))
    assert passed(repo.before_edit("a.py", LINE, ""))
    assert passed(repo.before_write("a.py", f"{LINE}x = 3\n"))
    assert passed(repo.before("NotebookEdit", notebook_path="n.ipynb", new_source=f"{LINE}x = 2"))
    assert repo.before_edit("a.py", "x = 1", LINE).returncode == 2


@pytest.mark.parametrize(
    ("name", "status"),
    [
        (".env.example", 0),
        ("api/.env.local.sample", 0),
        ("api/tests/fixtures/a.json", 0),
        (".env", 2),
        ("tests/test_a.py", 2),
    ],
)
def test_the_default_allow_list(repo, name, status):
    assert repo.before_write(name, LINE).returncode == status


def test_a_symlink_does_not_lend_its_exemption(repo):
    (repo.root / ".env.example").symlink_to(repo.write("config.py", ""))
    assert repo.before_write(".env.example", LINE).returncode == 2


def test_modes(repo):
    repo.policy("[secrets]\nmode = 'warn'")
    warned = repo.before_write("a.py", LINE)
    assert warned.returncode == 0
    assert "[handrail: secrets]" in for_user(warned) == for_model(warned)
    repo.policy("[secrets]\nmode = 'ask'")
    assert json.loads(repo.before_write("a.py", LINE).stdout)["hookSpecificOutput"]["permissionDecision"] == "ask"
    repo.policy("[secrets]\nmode = 'off'")
    assert passed(repo.before_write("a.py", LINE))


@pytest.mark.parametrize("line", ["echo {} >> a.py", "cat > b.py <<EOF\n{}\nEOF", "T={}; sed -i s/x/$T/ a.py"])
def test_shell_writes_are_covered(repo, line):
    assert "[handrail: secrets]" in repo.before_shell(line.format(TOKEN)).stderr


def test_using_or_removing_a_secret_in_the_shell_is_no_write(repo):
    assert passed(repo.before_shell(f"TOKEN={TOKEN} make > log; sed -i 's/{TOKEN}/gone/' a.py b.py"))


@pytest.mark.parametrize(
    ("command", "status"), [("cat old.py > a.py", 2), ("sort -o old.py old.py", 0), ("mv old.py a.py", 0)]
)
def test_a_new_secret_in_a_known_target_is_reported_after_the_call(repo, command, status):
    repo.write("old.py", LINE)
    call = {"tool_input": {"command": command}, "tool_use_id": "a"}
    assert passed(repo.hook("PreToolUse.bash_ok", **call))
    repo.run("sh", "-c", command)
    reply = repo.hook("PostToolUse.bash_ok", **call)
    assert (reply.returncode, "a.py line 1" in reply.stderr, TOKEN in reply.stderr) == (status, bool(status), False)


def test_newer_formats_of_gemini_and_github(repo):
    dice = Dice(1)
    jwt = f"eyJ{dice.urlsafe(30)}.eyJ{dice.urlsafe(300)}.{dice.urlsafe(86)}"
    for token in (f"AQ.Ab8RN6{dice.urlsafe(44)}", f"ghs_1234567_{jwt}"):
        reply = repo.before_write("a.py", f"connect('{token}')")
        assert reply.returncode == 2 and token[-20:] not in reply.stderr
    assert repo.before_write("a.md", "See FAQ.About_the_many_ways_in_which_a_key_can_be_set_up_today").returncode == 0
