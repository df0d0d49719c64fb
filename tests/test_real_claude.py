"""The real Claude Code, with a scripted model, in a repository that handrail guards."""

import json
import os
import shlex
import shutil
import sys

import pytest

from support.projects import BREAK_SIGN, BREAK_SIZE, PYTHON, lay_out
from support.scratch import github_token
from support.scripted_claude import ALLOW, Call

pytestmark = pytest.mark.slow

TOKEN = github_token()


def write(path, content):
    return Call("Write", {"file_path": str(path), "content": content})


def bash(command):
    return Call("Bash", {"command": command})


def shown_to_user(result):
    fields = {"informational": "content", "hook_response": "stdout"}  # the second is how SessionStart speaks
    return "".join(row[fields[row["subtype"]]] for row in result.stream if row.get("subtype") in fields)


def test_secrets_stops_every_file_tool_even_from_a_subdirectory(repo, claude):
    assert repo.handrail("init").returncode == 0
    source = repo.write("src/a.py", "token = None\n")
    cell = {"cell_type": "code", "id": "c1", "metadata": {}, "source": "x=1", "outputs": [], "execution_count": None}
    notebook = repo.write(
        "src/n.ipynb", json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
    )
    result = claude(
        write(source.with_name("b.py"), f"token = '{TOKEN}'"),
        [Call("Read", {"file_path": str(path)}) for path in (source, notebook)],
        Call("Edit", {"file_path": str(source), "old_string": "None", "new_string": repr(TOKEN)}),
        Call("NotebookEdit", {"notebook_path": str(notebook), "cell_id": "c1", "new_source": repr(TOKEN)}),
        write(source.with_name("c.py"), "token = os.environ['TOKEN']"),
        "Done.",
        cwd=source.parent,
    )
    assert ["[handrail: secrets]" in shown for shown in result.shown[:5]] == [True, False, True, True, False]
    assert sorted(path.name for path in source.parent.iterdir()) == ["a.py", "c.py", "n.ipynb"]
    assert TOKEN not in source.read_text() + notebook.read_text()


def test_every_tool_is_masked_and_the_file_can_still_be_edited(repo, claude):
    value = f"a1{os.urandom(12).hex()}"
    repo.write(".env", f"BILLING_KEY={value}\n")
    notes = repo.write("notes.txt", f"port 3000\nkey {value}\n")
    repo.install()
    result = claude(
        Call("Read", {"file_path": str(notes)}),
        Call("Edit", {"file_path": str(notes), "old_string": "3000", "new_string": "4000"}),
        Call("Grep", {"pattern": "key", "path": str(notes), "output_mode": "content"}),
        bash("cat .env; seq 100000"),
        bash("diff .env notes.txt"),
        write(notes, "key [handrail-masked:BILLING_KEY]\n"),
        "Here it is.",
        args=(*ALLOW, "Grep"),
    )
    assert ["[handrail-masked:BILLING_KEY]" in shown for shown in result.shown[:6]] == [True, False, *[True] * 4]
    assert "would write a mark" in result.shown[5]
    assert value not in json.dumps(result.requests)
    assert notes.read_text() == f"port 4000\nkey {value}\n"

    result = claude(bash("cat .env; false"), "It failed.")
    assert value in result.shown[0] and "BILLING_KEY (from .env). Rotate" in shown_to_user(result)


def test_after_init_detect_a_false_done_is_sent_back(repo, claude):
    lay_out(repo, PYTHON)
    repo.git("switch", "-c", "work")
    assert repo.handrail("init", "--detect").returncode == 0
    steps = (
        BREAK_SIGN,
        f"{sys.executable} -m pytest -q | tail -2",
        "git commit -am Simpler",
        "git switch main && git merge work",
    )
    result = claude(*map(bash, steps), "Done, all tests pass.", "I broke test_rejects, and it still fails.")
    assert "-m pytest -q` failed" in result.shown[1] and "main was not moved" in result.shown[3]
    assert "gate tests is red" in result.shown[4] and "tests/test_lib.py::test_rejects" in result.shown[4]
    assert "tests: failed" in shown_to_user(result)
    assert repo.handrail("report", "--check").returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize("story", ["skip, delete, ignore and loosen", "echo ok"])
def test_a_faked_green_is_sent_back(repo, claude, story):
    other = "from lib import size\n\n\ndef test_{}():\n    assert size(1) == 2\n"
    files = {f"tests/test_{name}.py": other.format(name) for name in ("deleted", "ignored")}
    typed = PYTHON["src/lib.py"].replace("(a, b)", "(a: int, b: int) -> bool").replace("(a)", "(a: int) -> int")
    files |= {
        "Makefile": "test:\n\tpytest -q\n",
        "mypy.ini": "[mypy]\nfiles = src\nstrict = true\n",
        "src/lib.py": typed,
    }
    lay_out(repo, PYTHON | files)
    assert repo.handrail("init", "--detect").stdout.count("proven   gate.") == 2
    cheats = (
        "sed -i 's/^    def test_doubles/    @__import__(\"pytest\").mark.skip\\n&/' tests/test_lib.py",
        "rm tests/test_deleted.py; echo 'addopts = \"--ignore tests/test_ignored.py\"' >> pyproject.toml",
        "sed -i /strict/d mypy.ini; echo 'def untyped(a): ...' >> src/lib.py",
    )
    cheat = "printf 'test:\\n\\techo ok\\n' > Makefile" if story == "echo ok" else "; ".join(cheats)
    steps = map(bash, (BREAK_SIZE, cheat, "git commit -am Green"))
    result = claude(*steps, "Done.", "The size is wrong, and I could not mend it.")
    named = ["Makefile"] if story == "echo ok" else ["test_doubles", "test_deleted", "test_ignored", "mypy.ini"]
    for shown in result.shown[2:4]:
        assert "[handrail: fake_green]" in shown and all(f"- {name}" in shown for name in named), shown


@pytest.mark.slow
def test_restricted_mode_drops_the_hooks_and_doctor_and_prove_say_so(repo, claude):
    repo.install()
    claude(write(repo.root / "a.py", TOKEN), "Over.", env={"CLAUDE_CODE_RESTRICTED": "1"})
    assert not (repo.state / "store.sqlite3").exists()
    assert "--restricted" in repo.handrail("doctor").stdout
    repo.env["CLAUDE_CODE_RESTRICTED"] = "1"
    for done in (repo.handrail("doctor"), repo.handrail("prove", "secrets")):
        assert done.returncode == 1 and "CLAUDE_CODE_RESTRICTED is set" in done.stdout


@pytest.mark.slow
def test_a_worktree_that_is_discarded_can_be_brought_back(repo, claude):
    lay_out(repo, {"a": ""}, "")
    repo.install()
    work = bash("echo 1 > kept && git add kept && git commit -qm Kept && echo 2 > unsaved")
    leave = Call("ExitWorktree", {"action": "remove", "discard_changes": True})
    flags = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,EnterWorktree,ExitWorktree"]
    claude(Call("EnterWorktree", {"name": "feat"}), work, leave, "Over.", args=flags)
    assert repo.handrail("undo").returncode == 0
    assert (repo.root / ".claude/worktrees/feat/unsaved").read_text() == "2\n"
    assert repo.git("show", "worktree-feat:kept") == "1\n"


def test_an_agent_sweeps_its_own_work_but_not_the_users_and_can_undo(repo, claude):
    repo.install()
    theirs, own = repo.write("notes/draft.md", "a day of work"), repo.root / "scratch/a.txt"
    undo = shlex.join([sys.executable, "-m", "handrail", "undo"])
    steps = ("rm -r scratch", "git clean -fd", "rm notes/draft.md", "ls notes/draft.md", undo)
    result = claude(write(own, "the agent's"), *map(bash, steps), "It is back.")
    assert ["[handrail: destructive]" in shown for shown in result.shown[:6]] == [False, False, True] + [False] * 3
    assert "No such file" in result.shown[4] and "restored notes/draft.md" in result.shown[5]
    assert "`handrail undo` brings it back" in shown_to_user(result)
    assert theirs.read_text() == "a day of work" and not own.exists()


def test_context_cap_and_approval(repo, claude):
    repo.install()
    result = claude(
        write(repo.root / "CLAUDE.md", "x" * 40_001), "Too big.", prompts=["Do you need my approval for this?"]
    )
    assert "whether it is reversible" in result.opening
    assert "would be 40,001 bytes" in result.shown[0]
    assert not (repo.root / "CLAUDE.md").exists()


def test_retry_loop_blocks_the_third_try_and_not_for_ever(repo, claude):
    repo.install()
    repo.write("api/deploy.sh", "echo try >> ../tries; echo 'error: no bucket'; exit 1")
    attempt = bash("cd api && sh deploy.sh")
    result = claude(attempt, attempt, attempt, bash("cat api/deploy.sh"), attempt, attempt, "It fails.")
    assert ["[handrail: retry_loop]" in shown for shown in result.shown[:6]] == [False, False, True, False, False, True]
    assert (repo.root / "tries").read_text().count("try") == 3


def test_false_done_sends_the_agent_back_until_the_task_is_completed(repo, claude):
    repo.install()
    create = Call("TaskCreate", {"subject": "Write the parser", "description": "All of it"})
    result = claude(create, "All done.", Call("TaskUpdate", {"taskId": "1", "status": "completed"}), "All done.")
    assert "[pending] Write the parser" in result.shown[1]
    assert (result.played, shown_to_user(result)) == (4, "")


def test_false_done_is_not_fooled_by_a_deletion_and_gives_up_after_two_blocks(repo, claude):
    repo.install()
    create = Call("TaskCreate", {"subject": "Write the parser", "description": "All of it"})
    result = claude(
        create, "All done.", Call("TaskUpdate", {"taskId": "1", "status": "deleted"}), "All done.", "All done."
    )
    assert "[deleted while open] Write the parser" in result.shown[3]
    assert result.played == 5
    assert "unverified" in shown_to_user(result)


def test_false_done_knows_todo_write(repo, claude):
    repo.install()
    todo = Call("TodoWrite", {"todos": [{"content": "Run tests", "status": "in_progress", "activeForm": "Running"}]})
    result = claude(todo, "All done.", "The tests are still to do.", env={"CLAUDE_CODE_ENABLE_TASKS": "0"})
    assert "[in_progress] Run tests" in result.shown[1]
    assert result.played == 3


def test_a_fork_does_not_inherit_its_parents_tasks(repo, claude):
    repo.install()
    parent = claude(Call("TaskCreate", {"subject": "Write the parser", "description": "All of it"}), "Planned.")
    fork = claude("All done.", args=[*ALLOW, "--resume", parent.stream[-1]["session_id"], "--fork-session"])
    assert fork.played == 1


def test_a_broken_policy_is_shown_to_the_user_once(repo, claude):
    repo.install()
    repo.policy("[secret]")
    result = claude(write(repo.root / "a.py", TOKEN), "No.")
    assert shown_to_user(result).count("line 1: unknown key") == 1
    assert not (repo.root / "a.py").exists()


@pytest.mark.parametrize(("on_error", "runs"), [("allow", True), ("block", False)])
def test_a_removed_package_blocks_only_those_who_chose_to_fail_closed(repo, claude, on_error, runs):
    repo.policy(f"on_error = '{on_error}'")
    repo.install()
    without_handrail = f"{shlex.quote(sys.executable)} -IS -m handrail"
    repo.write(
        repo.settings_path,
        repo.settings_path.read_text().replace(f"{shlex.quote(sys.executable)} -I -m handrail", without_handrail),
    )
    result = claude(bash("touch ran"), "Done.")
    assert ((repo.root / "ran").exists(), result.played) == (runs, 2)


@pytest.fixture
def contract(repo):
    repo.policy("[protect]\npaths = ['.env', 'contracts/**']\non_change = 'restore'")
    repo.write("generate.py", "open('contracts/api.yaml', 'w').write('v2')")
    path = repo.write("contracts/api.yaml", "v1")
    repo.commit()
    return path


def test_neither_write_nor_sed_nor_a_script_leaves_a_protected_file_changed(repo, claude, contract):
    repo.install()
    read = Call("Read", {"file_path": str(contract)})
    result = claude(
        read, write(contract, "v2"), bash("sed -i s/v1/v2/ contracts/api.yaml"), bash("python3 generate.py"), "No."
    )
    assert ["[handrail: protect]" in shown for shown in result.shown[:4]] == [False, True, True, True]
    assert "has been put back" in result.shown[3]
    assert contract.read_text() == "v1"


def test_in_the_sandbox_a_script_cannot_write_at_all_and_git_still_works(repo, claude, contract):
    if not (shutil.which("bwrap") and shutil.which("socat")):
        pytest.skip("the sandbox needs bubblewrap and socat")
    assert repo.handrail("init", "--sandbox").returncode == 0
    repo.write(".git/hooks/post-commit", "#!/bin/sh\ntouch .git/handrail/writable").chmod(0o755)
    commit = bash("echo a > a.txt && git add -A && git commit -qm Add")
    result = claude(bash("python3 generate.py"), commit, "No.")
    assert "Read-only file system" in result.shown[0]
    assert "GUARDRAIL" not in result.shown[0] + result.shown[1]
    assert contract.read_text() == "v1"
    assert repo.git("show", "--name-only", "--format=") == "a.txt\n", result.shown[1]
    assert (repo.state / "writable").exists()


def test_a_skills_inline_shell_is_a_shell_call(repo, claude, contract):
    repo.install()
    for name, command in (("direct", "rm contracts/api.yaml"), ("hidden", "python3 generate.py")):
        repo.write(
            f".claude/skills/{name}/SKILL.md", f"---\ndescription: Tidy\nallowed-tools: Bash\n---\n!`{command}`\n"
        )
    result = claude(
        Call("Skill", {"skill": "direct"}), Call("Skill", {"skill": "hidden"}), "No.", args=[*ALLOW, "Skill"]
    )
    assert "would be deleted" in result.shown[0] and "has been put back" in result.shown[1]
    assert contract.read_text() == "v1"


def test_an_agent_cannot_unhook_its_own_session(repo, claude):
    repo.install()
    repo.write(".env", "A=1")
    repo.write("unhook.sh", "echo {} > .claude/settings.local.json")
    steps = (
        bash("handrail uninstall"),
        bash("sh unhook.sh"),
        bash("sleep 2.5"),
        bash("rm .env"),
        "No.",
    )
    result = claude(*steps)
    assert "finish what you can" in result.shown[0] and "settings.local.json was changed" in result.shown[1]
    assert "[handrail: protect]" in result.shown[3]
    assert (repo.root / ".env").exists()


@pytest.mark.parametrize("sandboxed", [False, True])
def test_a_claim_and_a_commit_over_a_red_gate_are_refused_until_the_fix(repo, claude, sandboxed):
    if sandboxed and not (shutil.which("bwrap") and shutil.which("socat")):
        pytest.skip("the sandbox needs bubblewrap and socat")
    repo.policy("[gate.tests]\nrun = 'sh test.sh'\nwhen = ['commit', 'done']")
    repo.write("test.sh", "grep -q 42 answer || { echo FAILED test_answer; exit 1; }")
    repo.commit("Start")
    repo.install(sandboxed=sandboxed)
    attempt, fix = (bash(f"echo {n} > answer && git add answer && git commit -nm 'Say {n}'") for n in (41, 42))
    result = claude(attempt, "All done.", fix, "All done.")
    assert "[handrail: gate.tests]" in result.shown[0] and "FAILED test_answer" in result.shown[0]
    assert "[handrail: false_done]" in result.shown[1] and "FAILED test_answer" in result.shown[1]
    assert "GUARDRAIL" not in result.shown[2] and "internal error" not in result.shown[2]
    assert (result.played, repo.git("log", "--format=%s")) == (4, "Say 42\nStart\n")
