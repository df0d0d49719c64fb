import pytest

from handrail.model.events import AfterCall, BeforeCall, Call, Origin, Outcome, Prompt
from handrail.model.verdicts import Action
from handrail.model.views import Hooks, Views
from handrail.policy.compiler import compile_policy
from handrail.service.journal import Journal
from handrail.service.pipeline import Request, decide
from handrail.service.views import DiskFiles
from support.in_process import context_in
from support.scratch import cases, passed

POLICY = compile_policy("[retry_loop]", "handrail.toml")[1]
MAIN = Origin("session", "", "/srv/app")


class Session:
    def __init__(self):
        self.now, self.journal = 0, Journal()
        self.context = context_in("/srv/app").replace(policy=POLICY)

    def send(self, event):
        views = Views(self.context.project, self.now, "/srv/app", DiskFiles(self.context, Hooks()))
        verdict = decide(Request(event, self.context, views, self.journal, lambda *_: False))
        assert verdict.errors == ()
        return verdict

    def ran(self, command, status=1, output="error: no", origin=MAIN):
        self.send(AfterCall(origin, Call("Bash", command=command), Outcome(status == 0, output)))

    def edited(self, origin=MAIN):
        self.send(AfterCall(origin, Call("Edit"), Outcome(True)))

    def blocks(self, command, origin=MAIN):
        return self.send(BeforeCall(origin, Call("Bash", command=command))).action is Action.BLOCK


@pytest.fixture
def stuck():
    session = Session()
    session.ran("./deploy.sh")
    session.ran("./deploy.sh")
    return session


def test_written_histories():
    wrong = []
    for case in cases("retries"):
        session = Session()
        for step in case["steps"]:
            if "bash" in step:
                session.ran(step["bash"], step["exit"], step["output"])
            elif "edit" in step:
                session.edited()
            else:
                session.send(Prompt(MAIN, step["prompt"]))
        if session.blocks(case["next"]) != case["block"]:
            wrong.append(case)
    assert wrong == []


def test_doing_something_else_after_a_block_buys_one_try(stuck):
    assert stuck.blocks("./deploy.sh")
    assert stuck.blocks("sleep 5; bash deploy.sh")
    stuck.ran("cat deploy.sh", 0)
    assert not stuck.blocks("./deploy.sh")
    stuck.ran("./deploy.sh")
    assert stuck.blocks("./deploy.sh")


def test_failures_expire(stuck):
    stuck.now = 7199
    assert stuck.blocks("./deploy.sh")
    stuck.now = 7200
    assert not stuck.blocks("./deploy.sh")


def test_a_subagent_has_its_own_count_and_its_edits_are_progress_for_all(stuck):
    helper = MAIN.replace(agent="helper")
    assert not stuck.blocks("./deploy.sh", helper)
    stuck.edited(helper)
    assert not stuck.blocks("./deploy.sh")


def test_the_same_error_is_recognised_despite_timings_and_line_numbers():
    session = Session()
    for run in range(6):
        assert not session.blocks("pytest")
        session.ran("pytest", output=f"cart.py:{run}: KeyError\n1 failed in 0.{run}s")
        session.edited()
    assert session.blocks("pytest")


def fail(repo, command="./deploy.sh", **changes):
    return repo.hook("PostToolUseFailure.bash_exit1", tool_input={"command": command}, **changes)


def test_the_hook_blocks_the_third_try_until_a_person_speaks(repo):
    fail(repo)
    fail(repo)
    reply = repo.before("Bash", command="./deploy.sh")
    assert reply.returncode == 2
    assert all(text in reply.stderr for text in ("`deploy.sh` has failed 2 times", " ago", "fresh diagnostics"))
    repo.hook("UserPromptSubmit.prompt")
    assert passed(repo.before("Bash", command="./deploy.sh"))


def test_an_event_delivered_twice_counts_once(repo):
    fail(repo, tool_use_id="same")
    fail(repo, tool_use_id="same")
    assert passed(repo.before("Bash", command="./deploy.sh"))


@pytest.mark.parametrize(
    "recorded", ["bash_failure_hidden_by_pipe", "bash_failure_hidden_by_grep", "bash_timeout_backgrounded"]
)
def test_what_only_looks_like_success_resets_nothing(repo, recorded):
    command = repo.payload(f"PostToolUse.{recorded}")["tool_input"]["command"]
    fail(repo, command, error="Exit code 1\nerror: no")
    repo.hook(f"PostToolUse.{recorded}")
    fail(repo, command, error="Exit code 1\nerror: no")
    assert repo.before("Bash", command=command).returncode == 2


def test_a_background_failure_counts_when_it_is_reported(repo):
    fail(repo)
    call_id = "toolu_98c6c66144a449ce88486465"  # the one in the recorded notification
    repo.hook("PostToolUse.bash_background", tool_input={"command": "./deploy.sh"}, tool_use_id=call_id)
    repo.hook("UserPromptSubmit.background_failed")
    assert repo.before("Bash", command="./deploy.sh").returncode == 2
