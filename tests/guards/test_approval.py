from handrail.text.approvals import concerns_approval
from support.scratch import cases, for_model, passed


def test_written_prompts():
    assert [case for case in cases("prompts") if concerns_approval(case["prompt"]) != case["remind"]] == []


def test_the_reminder_goes_to_the_model_and_never_blocks(repo):
    reply = repo.hook("UserPromptSubmit.prompt", prompt="What exactly am I approving?")
    assert reply.returncode == 0
    assert all(point in for_model(reply) for point in ("will be done", "declined", "reversible", "risks"))


def test_ordinary_prompts_and_notifications_get_nothing(repo):
    assert passed(repo.hook("UserPromptSubmit.prompt"))
    notification = repo.payload("UserPromptSubmit.background_failed")["prompt"].replace(
        "failed with", "needs your approval"
    )
    assert passed(repo.hook("UserPromptSubmit.background_failed", prompt=notification))
