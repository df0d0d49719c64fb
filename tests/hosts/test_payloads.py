"""Payloads recorded from Codex CLI and Gemini CLI."""

import json

import pytest

from handrail import Judge
from handrail.model.events import Edit, FileChange, Outcome
from handrail.shell.patch import read_patch
from support.in_process import receive
from support.scratch import DATA, github_token, guards_that_object

RECORDED = sorted(path for host in ("codex", "gemini") for path in (DATA / "events" / host).glob("*.json"))


def payload(repo, name, **changes):
    return repo.payload(name, **changes) | {"tool_use_id": "call_2"} | changes


def send(repo, name, **changes):
    done = repo.handrail("hook", "--host", name.partition("/")[0], stdin=json.dumps(repo.payload(name, **changes)))
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}")


def patch(*lines):
    return "\n".join(("*** Begin Patch", *lines, "*** End Patch"))


def test_every_recorded_payload_passes_in_silence(repo):

    for path in RECORDED:
        decision = Judge(repo.root).event(
            repo.payload(f"{path.parent.name}/{path.stem}", session_id=path.stem), host=path.parent.name
        )
        assert (decision.action, decision.notices) == ("pass", ()), path
    assert len(RECORDED) > 50


@pytest.mark.parametrize("name", ["codex/pre_shell_success", "gemini/before_shell_success"])
def test_an_ask_is_a_block_with_no_other_key(repo, name):
    reply = send(repo, name, tool_input={"command": "git push --force"})
    assert set(reply) == {"decision", "reason"} and reply["decision"] == "block"
    assert "internal error" in send(repo, name, tool_input=None)["systemMessage"]


def test_a_patch_is_read_file_by_file():
    text = patch(
        *("*** Add File: new.py", "+a", "+"),
        *("*** Update File: old.py", "@@ def f():", " keep", " *** Delete File: context", "-b", "+c", "@@", "+end"),
        *("*** End of File", "*** Update File: from.py", "*** Move to: to.py", "*** Delete File: a b.py "),
    )
    context = "keep\n*** Delete File: context\n"
    assert read_patch(text.replace("\n", "\r\n")) == [
        FileChange("new.py", "a\n\n"),
        FileChange("old.py", edits=(Edit(f"{context}b\n", f"{context}c\n"), Edit("", "end\n"))),
        FileChange("to.py", source="from.py"),
        FileChange("from.py", kind="delete", through=False),
        FileChange("a b.py", kind="delete", through=False),
    ]


@pytest.mark.parametrize(
    ("lines", "guard"),
    [
        (["*** Add File: a", "+1", "*** Delete File: .env"], "protect"),
        (["*** Update File: a", "*** Move to: .env"], "protect"),
        (["*** Update File: AGENTS.md", "@@", f"+{'x' * 2000}"], "context_cap"),
        (["*** Update File: old.py", "@@", f"+key = '{github_token(1)}'"], "secrets"),
        (["*** Update File: old.py", "*** Move to: b.py", "@@", f" key = '{github_token()}'", "+more = 1"], None),
        (["*** Add File: notes.md", "+*** Delete File: .env"], None),
    ],
)
def test_a_patch_is_judged_as_a_tool_and_in_the_shell(repo, lines, guard):
    repo.write("AGENTS.md", "x" * 39_000 + "\n")
    repo.write(".env", "A=1")
    repo.write("old.py", f"key = '{github_token()}'\n")
    reason = send(repo, "codex/pre_patch_add", tool_input={"command": patch(*lines)}).get("reason", "")
    assert f"[handrail: {guard}]" in reason if guard else not reason
    assert guards_that_object(f"apply_patch <<'P'\n{patch(*lines)}\nP", repo.root) == [guard] * bool(guard)


def test_codex_takes_the_status_from_the_transcript_or_does_not_know_it(repo):
    def outcome(**changes):
        return receive("codex", payload(repo, "codex/post_shell_failure", **changes)).event().outcome.ok

    transcript = str(DATA / "events/codex/transcript_shell_failure.jsonl")
    assert outcome(transcript_path=transcript) is False
    assert outcome(transcript_path=transcript, tool_use_id="call_") is None
    assert outcome(transcript_path=None) is None


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("failure", Outcome(False, "1 failed\nboom")),
        ("signal", Outcome(False, "(empty)")),
        ("success", Outcome(True, "3 passed")),
        ("prints_exit_code_text", Outcome(True, "Exit Code: 1")),
        ("background", Outcome(None, running=True)),
    ],
)
def test_gemini_gives_the_status_at_the_end_of_the_result(repo, name, outcome):
    assert receive("gemini", repo.payload(f"gemini/after_shell_{name}")).event().outcome.replace(shown="") == outcome


def test_gemini_leaves_a_rejected_reply_out_of_the_next(repo):
    def end(text):
        return send(repo, "gemini/after_agent", prompt_response=text)

    send(repo, "gemini/after_write_todos")
    reason = end("All done.")["reason"]
    assert send(repo, "gemini/before_agent", prompt=f"{reason}\nDo you need my approval?") == {}
    assert end("All done.\nLet me look.") == {}


def test_gemini_takes_the_last_reply_from_its_transcript(repo):
    rows = '{"type":"gemini","content":"Two tests still fail."}\n{"type":"gemini","content":"All done."}\n{"$set":{}}\n'
    ending = {"prompt_response": "Two tests still fail.\nAll done.", "transcript_path": str(repo.write("chat", rows))}
    assert receive("gemini", repo.payload("gemini/after_agent", **ending)).event().message == "All done."


def test_gemini_runs_a_command_in_its_dir_path(repo):
    repo.policy('[protect]\npaths = ["/api/schema.sql"]')
    assert "reason" in send(
        repo, "gemini/before_shell_dir_path", tool_input={"command": "rm schema.sql", "dir_path": "api"}
    )


def test_gemini_rewrites_only_commands_that_may_commit(repo):
    def rewritten(command):
        reply = send(repo, "gemini/before_shell_success", tool_input={"command": command})
        return reply.get("hookSpecificOutput", {}).get("tool_input", {}).get("command")

    repo.install()
    assert [rewritten(each) for each in ("git status", "echo git commit", "node --version")] == [None] * 3
    given = {"tool_input": {"command": rewritten("git commit -m x")}}
    assert (
        receive("gemini", repo.payload("gemini/after_shell_success", **given)).event().call.command == "git commit -m x"
    )
    assert rewritten("sh release.sh").endswith("; sh release.sh")


def test_gemini_tells_a_status_from_output_that_ends_like_one(repo):
    def is_ok(shown):
        response = {"llmContent": "Output: x\nExit Code: 1\nProcess Group PGID: 7", "returnDisplay": shown}
        return receive("gemini", repo.payload("gemini/after_shell_success", tool_response=response)).event().outcome.ok

    assert (is_ok("x\nExit Code: 1"), is_ok("x")) == (True, False)


def test_what_geminis_file_tool_really_changed_is_checked_afterwards(repo):
    given = {"tool_input": {"file_path": "notes.txt", "content": "1"}}
    repo.write(".env.local", "")
    assert send(repo, "gemini/before_write_file", **given) == {}
    repo.write(".env", "1")
    assert ".env was created" in str(send(repo, "gemini/after_write_file", **given))
