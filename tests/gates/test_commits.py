import os
import re
import shutil

import pytest

from support import shell_fixture
from support.scratch import cases, github_token, guards_that_object, passed

pytestmark = pytest.mark.slow

GATE = '[gate.tests]\nrun = "! grep -rs BUG src"\ninputs = "src/**"\nwhen = "commit"\n'
OLD = "GIT_COMMITTER_DATE='2024-01-01T00:00:00Z' "


def tips(repo):
    return repo.git("for-each-ref", "refs/heads")


def refused(repo, command, **options):
    """What the agent is told, after a check that no branch moved."""
    before = tips(repo)
    done = repo.shell(command, **options)
    assert "was not moved" in done.stderr and tips(repo) == before, done.stderr
    return done.stderr


def works(repo, command, **options):
    done = repo.shell(command, **options)
    assert done.returncode == 0 and "internal error" not in done.stderr, done.stderr
    return done.stderr


def advised(repo, message):
    return works(repo, re.search(r"run `([^`]+)`", message.splitlines()[-2])[1])


@pytest.fixture
def guarded(repo):
    repo.policy(GATE + "[protect]\npaths = ['contracts/**']")
    repo.write("src/a.py", "fine\n")
    repo.write("contracts/api", "".join(f"{number}\n" for number in range(30)))
    works(repo, f"git add -A && {OLD} git commit -m Start", agent=False)
    return repo


@pytest.fixture
def hooked(guarded):
    guarded.install()
    return guarded


@pytest.mark.parametrize("part", range(4))
@pytest.mark.parametrize("is_red", [True, False], ids=["red", "green"])
def test_every_way_of_committing(repo, each_git, is_red, part):
    shutil.rmtree(repo.root)
    shell_fixture.build_for_commits(repo.root)
    repo.policy(f"[gate.tests]\nrun = '{'false' if is_red else 'true'}'\nwhen = 'commit'")
    repo.install()
    template = shutil.copytree(repo.root, repo.home / "template", symlinks=True)
    wrong = []
    for case in cases("git-commits")[part::4]:
        shutil.rmtree(repo.root)
        shutil.copytree(template, repo.root, symlinks=True)
        repo.git("status")
        command = case["command"].replace("/tmp/", "~/").replace("{root}", f"'{repo.root}'")
        if guards_that_object(command, repo.root) == ["tamper"]:
            wrong += [case["id"]] * (case["kind"] != "skip-hook")
            continue
        before = set(repo.git("rev-list", "--branches").split())
        said = repo.shell(f"exec 2>&1\n{command}").stdout
        made = set(repo.git("rev-list", "--branches").split()) - before
        if (bool(made), "was not moved" in said) != (case["commits"] and not is_red, case["commits"] and is_red):
            wrong.append((case["id"], said))
    assert wrong == []


def test_a_staged_defect_behind_an_unstaged_fix_is_refused_and_the_message_survives(guarded, each_git):
    guarded.install()
    works(guarded, "echo BUG > src/a.py && git add -A && echo mended > src/a.py && handrail gate")
    message = refused(guarded, "git commit -m 'A careful message'")
    assert "src/a.py:BUG" in message
    guarded.git("add", "-A")
    assert "not proven able to fail" in advised(guarded, message)
    assert guarded.git("log", "-1", "--format=%s") == "A careful message\n"


def test_a_persons_commit_and_one_without_handrail_pass_untouched(hooked):
    assert passed(hooked.shell("echo BUG > src/a.py && git commit -qam Mine", agent=False))
    script = hooked.state / "git-hook"
    for gone in (
        script.read_text().replace(" -I ", " -IS "),
        script.read_text().replace(hooked.python, "/gone/python"),
    ):
        script.write_text(gone)
        works(hooked, "git commit --allow-empty -m Again")


def test_python_starts_only_when_a_branch_moves(hooked):
    script = hooked.state / "git-hook"
    spy = hooked.write(hooked.home / "spy", "#!/bin/sh\ntouch ~/started")
    spy.chmod(0o755)
    script.write_text(script.read_text().replace(hooked.python, str(spy)))
    works(
        hooked,
        "echo x >> src/a.py; git stash; git tag v1; git pack-refs --all; git reset; git switch --detach; git switch -",
    )
    assert not (hooked.home / "started").exists()
    works(hooked, "git commit --allow-empty -m Move")
    assert (hooked.home / "started").exists()


@pytest.mark.parametrize(
    "command",
    [
        "git merge side -m Merge",
        "git cherry-pick side",
        "git revert HEAD",
        "git format-patch -1 side --stdout | git am --committer-date-is-author-date",
        "git rebase side",
        "git rebase --apply side",
        "git rebase --committer-date-is-author-date side",
    ],
)
@pytest.mark.parametrize("way", ["forward", "back"])
def test_an_operation_that_is_refused_can_go_on_or_be_aborted(hooked, command, way):
    person = f"export {OLD} {OLD.replace('COMMITTER', 'AUTHOR')}; git switch -c side; touch side; git add side"
    works(
        hooked,
        f"{person}; git commit -m Side; git switch -; echo BUG > src/b.py; git add src; git commit -m Red",
        agent=False,
    )
    works(hooked, f"touch more; git add more; {OLD} git commit -m More", agent=False)
    before = tips(hooked)
    message = refused(hooked, command)
    if way == "back":
        works(hooked, re.search(r"`(git \S+ --abort)`", message)[1])
    else:
        works(hooked, "git rm -q src/b.py" + " && git commit -m Fix" * ("rebase" in command))
        advised(hooked, message)
    assert (tips(hooked) == before) == (way == "back")
    assert hooked.git("status") == "On branch main\nnothing to commit, working tree clean\n"


def test_a_detached_or_disguised_commit_is_still_new(hooked):
    hooked.write("src/a.py", "BUG")
    refused(hooked, f"{OLD} git -c user.email=other@example.com commit -am Disguised")
    works(
        hooked, "git switch --detach $(git commit-tree -p HEAD -m Detached $(git add -u; git write-tree))", agent=False
    )
    assert "git switch --detach" in refused(hooked, "git branch later")


def test_commits_that_are_not_the_agents_move_freely(hooked):
    person = "git clone -q . ../other && cd ../other && echo BUG > src/a.py && echo > contracts/api"
    works(
        hooked, f"{person} && {OLD} git commit -am Old && git branch x && git commit --allow-empty -m Now", agent=False
    )
    works(
        hooked, "git remote add origin ../other && git fetch --no-tags ../other x:x && git pull --ff-only origin main"
    )
    works(hooked, "git commit --allow-empty -m Mine", agent=False)
    works(hooked, "git reset --hard HEAD~1 && git reset --hard HEAD@{1} && git branch -m renamed")
    works(hooked, "git switch -c only && git commit --allow-empty -m Only && git switch -", agent=False)
    works(hooked, "tip=$(git rev-parse only) && git branch -D only && git branch only $tip")


def test_what_was_committed_before_the_session_began_is_not_the_agents(hooked):
    os.utime(hooked.state / "git-hook", (0, 0))
    commit = works(
        hooked, f"echo BUG > src/a.py; git add src; {OLD} git commit-tree -m Old $(git write-tree) >&2", agent=False
    )
    refused(hooked, f"git branch old {commit}")
    hooked.hook("SessionStart.startup")
    works(hooked, f"git branch old {commit}")


def test_work_in_progress_may_be_red_until_it_reaches_a_covered_branch(hooked):
    hooked.policy(GATE + "branches = ['!wip/*']")
    works(hooked, "git switch -c wip/a && echo BUG > src/a.py && git commit -am Draft")
    assert "[handrail: secrets]" in refused(hooked, f"echo {github_token()} > key && git add key && git commit -m Key")
    refused(hooked, "git reset --hard && git branch -f main wip/a")
    renames = ("git branch -M main", "git branch -c wip/a feature", "git branch -m wip/b", "git branch -m main trunk")
    assert [guards_that_object(command, hooked.root) for command in renames] == [["tamper"], ["tamper"], [], []]
    message = refused(hooked, "git switch main && git merge wip/a")
    works(hooked, re.search(r"to give up, `(.*?)`", message)[1])
    assert hooked.git("status", "--short", "src") == ""


def test_a_pass_in_the_worktree_does_not_cover_a_file_that_was_never_added(hooked):
    hooked.policy(GATE.replace("! grep -rs BUG src", "cat src/lib/helper.py"))
    works(hooked, "mkdir src/lib; touch src/lib/helper.py src/b.py; echo lib/ > .gitignore; git add -A; handrail gate")
    refused(hooked, "git commit -m Incomplete")
    works(hooked, "handrail gate")
    record = hooked.state / "gates/tests.json"
    record.write_text(re.sub(r'"seconds": [\d.e-]+', '"seconds": 60', record.read_text()))
    assert "--commit" in refused(hooked, "git commit -m Incomplete")


def test_a_submodule_is_checked_at_the_commit_that_is_recorded(hooked):
    works(
        hooked, "git init src/sub; cd src/sub; echo BUG > s; git add s; git commit -m Bad; echo mended > s", agent=False
    )
    assert "src/sub/s:BUG" in refused(hooked, "git add src/sub; git commit -m Bump")


@pytest.mark.parametrize(
    ("command", "guard"),
    [
        (f"echo {github_token()} > 'a key'", "secrets"),
        ("echo x >> contracts/api", "protect"),
        ("git mv contracts/api api", "protect"),
        ("seq 20000 > CLAUDE.md", "context_cap"),
    ],
    ids=["secret", "edit", "move", "size"],
)
def test_a_commits_changes_pass_the_guards_whoever_carries_them(hooked, command, guard):
    message = refused(hooked, f"{command}; git add -A; git commit -m Change")
    assert f"[handrail: {guard}]" in message and github_token() not in message + str(hooked.log())
    works(hooked, "git switch -c theirs && git commit -m Theirs", agent=False)
    works(hooked, "git commit --amend -m Reworded")
    works(hooked, "git switch main && echo x > src/b.py && git add src && git commit -m Mine && git branch spare")
    works(hooked, "git merge theirs -m Merge && git switch spare && git merge --squash theirs && git commit -m Squash")
    works(hooked, "git switch theirs && git rebase spare~1")
    assert f"[handrail: {guard}]" in str(hooked.report("check", "main~2..main")["findings"])


def test_a_merge_answers_only_for_what_came_from_neither_side(hooked):
    works(hooked, "git switch -c side; sed -i.b s/^1$/a/ contracts/api; git commit -am A", agent=False)
    works(hooked, "git switch -; sed -i.b s/^28$/b/ contracts/api; git commit -am B", agent=False)
    refused(hooked, "git merge --no-commit side; sed -i.b s/^15$/c/ contracts/api; git commit -am Evil")
    works(hooked, "git reset --hard && git merge side -m Merge")


def test_history_keeps_a_secret_that_a_later_commit_removes_but_not_a_reverted_edit(hooked):
    works(hooked, "git switch --detach; echo x >> contracts/api; git commit -am Edit; git revert HEAD", agent=False)
    works(hooked, "git branch undone")
    works(hooked, f"echo {github_token()} > key; git add key; git commit -m Key; git revert HEAD", agent=False)
    assert "git reset --soft" in refused(hooked, "git branch leaky")


@pytest.mark.parametrize("is_partial", [False, True])
def test_a_slow_gate_names_the_command_that_lets_the_retry_through(hooked, is_partial):
    assert hooked.report("gate")["ok"]
    record = hooked.state / "gates/tests.json"
    record.write_text(re.sub(r'"seconds": [\d.e-]+', '"seconds": 60', record.read_text()))
    message = refused(
        hooked, "echo a > src/a.py; git add src;" + "echo b > src/a.py;" * is_partial + "git commit -m Slow"
    )
    command = re.search(r"Run `(handrail gate tests.*?)`", message)[1]
    assert ("--commit" in command) == is_partial
    works(hooked, command)
    record.write_text(re.sub(r'"seconds": [\d.e-]+', '"seconds": 60', record.read_text()))
    advised(hooked, message)


def test_a_gates_own_git_commands_leave_a_linked_worktrees_repository_alone(hooked):
    hooked.policy("[gate.tests]\nrun = 'git init -q --bare new && git commit --allow-empty -m Test'\nwhen = 'commit'")
    works(hooked, "git worktree add ../linked && cd ../linked && git commit --allow-empty -m Real")
    assert hooked.git("log", "--all", "--format=%s").split() == ["Real", "Start"]
    assert hooked.git("config", "core.bare") == "false\n"


def test_husky_keeps_working_and_a_new_worktree_is_guarded(guarded, each_git, tool):
    guarded.write(".husky/pre-commit", "echo husky >> ~/ran")
    guarded.commit()
    works(guarded, f"'{tool('husky')}'", agent=False)
    guarded.install()
    works(guarded, f"git commit --allow-empty -m Green && '{tool('husky')}' && git worktree add ../linked")
    assert (guarded.home / "ran").read_text() == "husky\n"
    linked, command = guarded.root.with_name("linked"), "echo BUG > src/a.py && git commit -am Red --no-verify"
    assert passed(guarded.before_shell(f"cd ../linked && {command}"))
    for top in (linked, guarded.root):
        refused(guarded, command, cwd=top)
        assert guarded.run("git", "status", "--short", "-unormal", "--", ".husky", cwd=top).stdout == ""
    at_once = guards_that_object("git worktree add ../more && cd ../more && git commit", guarded.root)
    assert at_once == ([] if "hook " in (guarded.root / ".git/config").read_text() else ["tamper"])
    assert guarded.git("config", "core.hooksPath") == ".husky/_\n"
    assert guarded.report("prove", "commit", cwd=linked)["ok"]


def test_lefthook_keeps_its_own_hook_and_gets_it_back(guarded, each_git, tool):
    guarded.write("lefthook.yml", "reference-transaction:\n  commands:\n    note:\n      run: touch ~/ran\n")
    guarded.env["LEFTHOOK_BIN"] = str(tool("lefthook"))
    works(guarded, "$LEFTHOOK_BIN install", agent=False)
    files = [guarded.root / ".git/config", guarded.root / ".git/hooks/reference-transaction"]
    before = [path.read_text() for path in files]
    guarded.install()
    works(guarded, "git commit --allow-empty -m Green && rm ~/ran")
    refused(guarded, "echo BUG > src/a.py && git commit -am Red")
    assert guarded.handrail("uninstall").returncode == 0
    assert [path.read_text() for path in files] == before
    works(guarded, "git commit -am Red")


def test_prove_and_doctor_notice_a_dead_hook_and_a_session_mends_it(hooked):
    works(hooked, "git config core.hooksPath .hooks; touch -t 202001010000 .git/HEAD.lock", agent=False)
    assert not hooked.report("prove", "commit")["ok"]
    report = str(hooked.report("doctor"))
    assert "git does not check an agent's commits" in report and "HEAD.lock is a stale lock" in report
    hooked.hook("SessionStart.startup")
    assert hooked.report("prove", "commit")["ok"]


@pytest.mark.parametrize(
    ("command", "objects"),
    [
        ("git -c hook.handrail.enabled=false commit", True),
        ("git config --remove-section hook.handrail", True),
        ("unset CLAUDECODE; git commit", True),
        ("export CLAUDECODE=; git merge x", True),
        ("env -i bash -c 'git commit'", True),
        ("env -u CLAUDECODE claude -p hi; git commit -m 'unset CLAUDECODE'", False),
        ("git config --get hook.handrail.command; env -i git status", False),
    ],
)
def test_tamper_sees_the_ways_round_the_hook(repo, command, objects):
    assert guards_that_object(command, repo.root) == ["tamper"] * objects


def test_check_needs_no_hooks_and_judges_the_tip_not_the_working_tree(guarded):
    works(guarded, "echo BUG > src/a.py; git commit -am Red; echo mended > src/a.py", agent=False)
    assert guarded.report("check", "HEAD~1..HEAD")["gates"][0]["output"] == ["src/a.py:BUG"]
    guarded.commit()
    assert guarded.report("check", "HEAD~2..")["examined"] == {"commits": 2, "files": 1}
    assert [guarded.handrail("check", span).returncode for span in ("HEAD~2", "HEAD..HEAD", "nope..HEAD")] == [0, 1, 2]
