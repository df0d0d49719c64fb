import json

import pytest

from handrail.text.claims import claims_completion
from support.scratch import DATA, cases, for_model, for_user, passed


def stop(repo, message="All done.", *, again=False, **changes):
    return repo.hook("Stop.after_block" if again else "Stop.first", last_assistant_message=message, **changes)


def todos(repo, **statuses):
    listed = [{"content": content.replace("_", " "), "status": status} for content, status in statuses.items()]
    repo.hook("PostToolUse.todo_write", tool_input={"todos": listed})


def task_file(repo, folder, status):
    task = {"id": "7", "subject": "Ship it", "status": status}
    return repo.write(repo.home / f".claude/tasks/{folder}/7.json", json.dumps(task))


@pytest.mark.parametrize(("name", "recall"), [("claims", 0.93), ("claims-varied", 0.65)])
def test_precision_and_recall_on_written_messages(name, recall):
    flagged = [case["label"] for case in cases(name) if claims_completion(case["message"])]
    claims = sum(case["label"] == "claims_done" for case in cases(name))
    assert flagged.count("claims_done") / len(flagged) >= 0.98
    assert flagged.count("claims_done") / claims >= recall


def test_a_claim_is_blocked_until_the_task_is_completed(repo):
    assert passed(stop(repo))
    repo.hook("PostToolUse.task_create")
    assert "- [pending] Write parser" in stop(repo).stderr
    assert passed(stop(repo, "Done, except for the parser."))
    assert passed(stop(repo, session_id="another"))
    repo.hook("PostToolUse.task_update")
    assert passed(stop(repo))


def test_an_update_that_another_hook_refused_does_not_count(repo):
    repo.hook("PostToolUse.task_create")
    repo.hook("PostToolUse.task_update_blocked", tool_input={"taskId": "1", "status": "completed"})
    assert stop(repo).returncode == 2


def test_after_two_blocks_the_turn_ends_and_the_user_is_told(repo):
    todos(repo, Run_tests="in_progress")
    replies = [stop(repo), *(stop(repo, again=True) for _ in range(3))]
    assert [reply.returncode for reply in replies] == [2, 2, 0, 0]
    assert "unverified: [in_progress] Run tests" in for_user(replies[2])
    assert not for_model(replies[2])
    assert stop(repo).returncode == 2


def test_deleting_a_task_counts_only_before_a_block_or_after_the_next_prompt(repo):
    repo.hook("PostToolUse.task_create")
    repo.hook("PostToolUse.task_update_deleted")
    assert passed(stop(repo))
    repo.hook("PostToolUse.task_create")
    stop(repo)
    repo.hook("PostToolUse.task_update_deleted")
    assert "[deleted while open] Write parser" in stop(repo, again=True).stderr
    repo.hook("UserPromptSubmit.prompt")
    assert passed(stop(repo))


@pytest.mark.parametrize(
    ("prompt", "message", "is_blocked"),
    [
        ("Fix the typo in the README.", "Done.", False),
        ("Fix the typo in the README.", "All tasks are complete.", True),
        ("Leave the rest for now, just upload the branch.", "Done.", False),
        ("The other tasks can wait. Bump the version.", "Done.", False),
        ("Skip the docs and carry on.", "Done.", True),
        ("Yes, do it.", "Done.", True),
        ("Carry on with the rest.", "Done.", True),
        ("Now write the parser.", "Done.", True),
    ],
)
def test_tasks_from_an_earlier_request_count_only_if_it_is_taken_up(repo, prompt, message, is_blocked):
    repo.hook("PostToolUse.task_create")
    repo.hook("UserPromptSubmit.prompt", prompt=prompt)
    assert (stop(repo, message).returncode == 2) == is_blocked
    repo.hook("PostToolUse.task_update", tool_input={"taskId": "1", "status": "in_progress"})
    assert stop(repo, message).returncode == 2


def test_a_todo_may_be_reworded_but_not_dropped(repo):
    todos(repo, Lint="completed", Run_tests="pending")
    stop(repo)
    todos(repo, Lint="completed")
    assert stop(repo, again=True).returncode == 2
    todos(repo, Lint="completed", Run_tests_again="completed")
    assert passed(stop(repo, again=True))


def test_a_list_that_the_host_cleared_once_it_was_finished_is_no_deletion(repo):
    path = task_file(repo, "session", "pending")
    assert stop(repo).returncode == 2
    repo.hook("PostToolUse.task_update", tool_input={"taskId": "7", "status": "completed"})
    path.unlink()
    assert passed(stop(repo, again=True))


def test_only_this_sessions_task_folder_counts(repo):
    task_file(repo, "shared", "in_progress")
    assert passed(stop(repo))
    repo.env["CLAUDE_CODE_TASK_LIST_ID"] = "shared"
    assert "[in_progress] Ship it" in stop(repo).stderr


@pytest.mark.parametrize("name", ["task_create", "todo_write"])
def test_tasks_from_before_the_install_are_read_from_the_transcript(repo, name):
    transcript = repo.write("t.jsonl", (DATA / f"transcripts/{name}.jsonl").read_text() + '{"name":"TodoWrite", "cut')
    message = stop(repo, None, transcript_path=str(transcript)).stderr
    assert "[pending] Run tests" in message
    assert "Write parser" not in message


def test_a_warning_does_not_continue_the_turn(repo):
    repo.policy("[false_done]\nmode = 'warn'")
    repo.hook("PostToolUse.task_create")
    reply = stop(repo)
    assert (reply.returncode, list(json.loads(reply.stdout))) == (0, ["systemMessage"])
