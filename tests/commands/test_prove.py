import json

import pytest

from handrail.policy.starter import with_only
from support.in_process import BUILT_IN


def prove(repo, *names):
    report = repo.report("prove", *names)
    return {guard["name"]: guard["status"] for guard in report["guards"] if guard["status"] != "off"}, json.dumps(
        report
    )


def test_trials_follow_the_policy_and_leave_no_trace(repo):
    repo.policy(
        "[secrets]\nmode = 'ask'\nallow = ['/*.py']\n[retry_loop]\nstrikes = 3\n[false_done]\nmode = 'warn'\n"
        "[context_cap.limits]\n'docs/**/*.md' = ['1 kB', '5 lines']\n'~/notes.md' = '2 kB'\n'big.md' = '1 kB'"
    )
    repo.write("big.md", "x" * 5000)
    repo.install()
    before = sorted(repo.root.parent.rglob("*"))
    statuses, report = prove(repo)
    assert statuses == dict.fromkeys((*BUILT_IN, "snapshots", "commit"), "proven")
    assert "6 lines in docs/**/*.md" in report and "after 3 failures" in report
    assert set(repo.root.parent.rglob("*")) == {*before, repo.state / "guard-proofs.json"}


@pytest.mark.parametrize(
    ("group", "handler", "fault"),
    [
        ({"matcher": "Write|Edit"}, {}, "no hook receives PreToolUse for NotebookEdit"),
        ({}, {"async": True}, "no hook receives"),
        ({}, {"command": "handrail hook || true"}, "let through"),
        ({}, {"command": "/gone/handrail hook"}, "exited 127"),
        ({}, {"command": "echo hello; handrail hook"}, "not JSON"),
        ({}, {"command": "handrail hook; echo '[handrail: secrets]' >&2; exit 2"}, "wrongly caught"),
        ({}, {"timeout": "5"}, "silently ignores every hook"),
    ],
)
def test_a_guard_is_dead_when_its_hook_is_miswired(repo, group, handler, fault):
    repo.policy(with_only("", ["secrets"]))
    repo.install()
    settings = repo.settings()
    settings["hooks"]["PreToolUse"][0].update(group)
    settings["hooks"]["PreToolUse"][0]["hooks"][0].update(handler)
    repo.save_settings(settings)
    statuses, report = prove(repo, "secrets")
    assert statuses == {"secrets": "dead"}
    assert fault in report


@pytest.mark.parametrize(
    ("guard", "policy"), [("secrets", "[secrets]\nallow = ['**']"), ("context_cap", "[context_cap]\nlimits = {}")]
)
def test_a_guard_with_nothing_to_catch_is_dead(repo, guard, policy):
    repo.policy(with_only(policy, [guard]))
    repo.install()
    assert prove(repo, guard)[0] == {guard: "dead"}


def test_exit_codes_for_no_hooks_no_guards_and_a_broken_policy(repo):
    assert prove(repo)[0] == dict.fromkeys((*BUILT_IN, "snapshots", "commit"), "dead")
    repo.policy(with_only("", []))
    assert repo.handrail("prove").returncode == 1
    repo.policy("[secret]")
    assert repo.handrail("prove").returncode == 2
