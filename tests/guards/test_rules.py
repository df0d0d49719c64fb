"""Rules of the user's own, and the shipped `destructive` ones."""

import json

from handrail.policy.starter import with_only
from support.scratch import guards_that_object, passed

RULES = """
[rule.no-force-push]
command = "git push --force"
message = "Push a new commit instead."
blocks = ["git push origin main --force"]
allows = ["git push origin main"]

[rule.no-debugger]
path = "src/**/*.py"
content = '^\\s*breakpoint\\(\\)'
message = "Take the breakpoint out."
blocks = ["breakpoint()"]
allows = ["print()", { path = "tests/a.py", content = "breakpoint()" }]

[rule.no-merging]
tool = "mcp__github__merge_*"
mode = "warn"
message = "A person merges."
blocks = ["mcp__github__merge_pull_request"]
allows = ["mcp__github__get_pull_request"]
"""


def test_a_command_rule_matches_commands_and_never_prose(repo):
    repo.policy(with_only(RULES, []))
    matching = [
        "git -C . push origin --force",
        "a && sudo bash -c 'git push --force'",
        "echo $(/usr/bin/git push --force)",
    ]
    prose = [
        "git push --force-with-lease",
        "git commit -m 'git push --force' --force",
        "git branch push --force",
        "cat <<EOF\ngit push --force\nEOF",
        "echo git push --force",
    ]
    assert [line for line in matching + prose if guards_that_object(line, repo.root)] == matching


def test_content_and_tool_rules(repo):
    repo.policy(RULES)
    repo.write("src/old.py", "breakpoint()\nx = 1\n")
    assert (
        "Take the breakpoint out.\n   [handrail: rule.no-debugger]"
        in repo.before_write("src/a.py", "breakpoint()").stderr
    )
    assert repo.before_shell("echo 'breakpoint()' >> src/old.py").returncode == 2
    assert passed(repo.before_edit("src/old.py", "x = 1", "x = 2"))
    assert "A person merges." in repo.before("mcp__github__merge_pull_request", number=1).stdout


def test_prove_runs_each_rules_examples(repo):
    repo.policy(with_only(RULES.replace('allows = ["git push origin main"]', 'allows = ["git push --force"]'), []))
    repo.install()
    report = json.loads(repo.handrail("prove", "--json").stdout)
    assert {guard["name"]: guard["status"] for guard in report["guards"] if guard["status"] != "off"} == {
        "rule.no-force-push": "dead",
        "rule.no-debugger": "proven",
        "rule.no-merging": "proven",
        "snapshots": "proven",
    }


def test_destructive_commands(repo, monkeypatch):
    monkeypatch.setenv("HOME", str(repo.home))
    repo.write("src/a.py", "")
    repo.write("README.md", "saved")
    repo.commit()
    repo.write("README.md", "unsaved")
    repo.write("docs/draft.md", "unsaved")
    destructive = [
        "git push -uf origin main",
        "git reset -q --hard origin/main",
        "git clean -xdf",
        "git checkout HEAD -- .",
        "cd src && git restore ..",
        "git restore --staged --worktree .",
        "rm -fr *",
        'rm -r -f "$PWD"',
        "rm -rf .git",
        'rm --recursive "$HOME"/',
        "sudo rm -rf /*",
    ]
    harmless = [
        "git push -n --force",
        "git push origin feature/force",
        "git reset --soft HEAD~1",
        "cd src && git checkout .",
        "git checkout -b fix",
        "cd src && rm -rf *",
        "rm -rf ~/.cache/x /tmp/x $UNSET/",
        "rm -f src/*",
        "git stash list",
    ]
    assert [
        line for line in destructive + harmless if "destructive" in guards_that_object(line, repo.root)
    ] == destructive
