import json
import time

import pytest

from handrail.store.waivers import current_waivers
from support.in_process import context_in
from support.scratch import github_token, passed


def test_explain_shows_effects_and_verdicts_and_does_nothing(repo):
    repo.write(".env.local", "")
    done = repo.handrail(
        "explain", "--json", f"echo {github_token()} > ../.env; git push -f", cwd=repo.write("src/a", "").parent
    )
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"]) == (1, "block")
    assert report["effects"] == [{"kind": "write", "path": ".env", "tree": False}]
    objections = {guard["name"]: guard["verdict"] for guard in report["guards"] if guard["verdict"] != "pass"}
    assert objections == {"protect": "block", "secrets": "block", "destructive": "ask"}
    assert github_token() not in done.stdout
    assert not (repo.root / ".env").exists() and not repo.state.exists()


@pytest.mark.parametrize(
    ("args", "status"), [(["--write", ".env"], 1), (["--write", "a"], 0), (["cat .env"], 0), ([], 2)]
)
def test_explain_exit_codes(repo, args, status):
    repo.write(".env", "A=1")
    assert repo.handrail("explain", *args).returncode == status


def test_a_waiver_covers_one_guard_on_one_path_for_a_while(repo):
    repo.policy("[protect]\npaths = ['.env', 'contracts/**']\non_change = 'restore'")
    folder = repo.write("contracts/v2/a", "").parent
    assert (
        repo.handrail("allow", "protect", "v2", "--for", "1h", "--reason", "New version", cwd=folder.parent).returncode
        == 0
    )
    assert passed(repo.before_write("contracts/v2/a", "new"))
    assert passed(repo.around("echo new > contracts/v2/a"))
    assert (folder / "a").read_text() == "new\n"
    assert repo.before_write("contracts/b", "").returncode == 2
    assert repo.before_write("contracts/v2/a", github_token()).returncode == 2
    assert repo.log()[0] == ("waiver", "protect", "protect is waived on v2 for 1 hour: New version")
    assert repo.log()[1][:2] == ("waived", "protect")
    context = context_in(repo.root)
    clocks = [lambda later=later: time.time() + later for later in (3500, 3600)]
    assert [len(current_waivers(context.replace(env=context.env.replace(clock=each)))) for each in clocks] == [1, 0]


@pytest.mark.parametrize(
    "args", [["protct", "--reason", "x"], ["protect"], ["protect", "--for", "ever", "--reason", "x"]]
)
def test_a_waiver_needs_a_guard_a_time_and_a_reason(repo, args):
    assert repo.handrail("allow", *args).returncode == 2
    assert repo.before_shell("rm .env").returncode == 2
