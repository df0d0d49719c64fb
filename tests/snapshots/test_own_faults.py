"""handrail itself loses nothing, and puts back only what an agent certainly changed."""

import errno
import os
import sqlite3
import uuid
from contextlib import closing

import pytest

from handrail.watch.backups import Backups
from support.in_process import context_in
from support.scratch import for_model, passed
from support.sessions import files_of

pytestmark = pytest.mark.slow


@pytest.fixture
def guarded(session):
    session.repo.policy("[protect]\non_change = 'restore'\npaths = ['config', '*.sqlite*', '**/locked/*']\n")
    session.person("seq 20 > config && git add -A && git commit -qm Config")
    return session


def text(session, name="config"):
    return (session.repo.root / name).read_text()


@pytest.mark.parametrize("is_link", [False, True])
def test_a_gate_cannot_write_to_the_users_copy_of_a_file(session, is_link):
    repo = session.repo
    original = repo.write(repo.home / "dev.sqlite" if is_link else "dev.sqlite", b"x" * 2_000_000)
    if is_link:
        (repo.root / "dev.sqlite").symlink_to(original)
    repo.policy(
        "[workspace]\ncopy = ['dev.sqlite']\n[gate.t]\nrun = 'test -e dev.sqlite && : > dev.sqlite && test ! -e bad'\n"
        "[[gate.t.defect]]\nname = 'bad'\ncreate = 'bad'\n"
    )
    assert repo.report("prove", "t")["gates"][0]["status"] == "proven"
    assert original.stat().st_size == 2_000_000


def test_a_refused_merge_leaves_its_autostash_in_the_stash_list(session):
    repo = session.repo
    repo.policy("[gate.t]\nrun = 'test ! -e bad'\nwhen = 'commit'\nbranches = 'main'\n")
    repo.commit()
    repo.install()
    session.start()
    repo.shell("git switch -c wip && touch bad && git add bad && git commit -m Bad && git switch main")
    session.person("echo unsaved >> src/app.py")
    assert "git stash apply" in repo.shell("git merge --autostash wip").stderr
    assert "+unsaved" in session.person("git stash show -p")


def test_a_database_that_is_open_is_not_swapped(guarded):
    with closing(sqlite3.connect(guarded.repo.root / "app.sqlite", isolation_level=None)) as app:
        app.executescript("PRAGMA journal_mode = WAL; CREATE TABLE orders (x)")
        guarded.start()
        call = {"tool_input": {"command": "npm test"}, "tool_use_id": "one"}
        guarded.repo.hook("PreToolUse.bash_ok", **call)
        app.execute("INSERT INTO orders VALUES (1)")
        reply = guarded.repo.hook("PostToolUse.bash_ok", **call)
        assert reply.returncode == 0 and "app.sqlite-wal" in for_model(reply)
        assert "stop that first" in guarded.repo.handrail("restore", "app.sqlite-wal").stdout
        assert not (guarded.store / "displaced").exists()


def test_superseded_copies_of_a_large_file_do_not_pile_up(guarded):
    for _ in range(5):
        guarded.repo.write("dev.sqlite", os.urandom(1_000_000))
        guarded.start()
    assert 1_000_000 < sum(len(content) for content, _ in files_of(guarded.store).values()) < 1_500_000


def test_a_restore_on_a_full_disk_leaves_the_file_and_the_copy(guarded, monkeypatch):
    context, path = context_in(guarded.repo.root), str(guarded.repo.root / "config")
    backups = Backups(context.project.state_dir, context.env, 0)
    good, original = backups.take(path, keep=True), text(guarded)
    guarded.repo.write("config", "changed")
    before = files_of(guarded.repo.root)

    def no_room(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", no_room)
        backups.put_back(path, good, backups.place_for(path, "config"))
    assert files_of(guarded.repo.root) == before
    backups.put_back(path, good, backups.place_for(path, "config"))
    assert text(guarded) == original


def test_a_checkout_of_many_protected_files_takes_few_git_processes(guarded):
    for version in ("old", "new"):
        guarded.person(f"mkdir -p locked; for n in $(seq 100); do echo {version} $n > locked/$n; done")
        guarded.repo.commit()
    guarded.start()
    guarded.repo.env["GIT_TRACE"] = str(trace := guarded.repo.home / "trace")
    assert passed(guarded.repo.around("git switch --detach HEAD~"))
    assert trace.read_text().count("built-in: git") < 15


def test_a_pull_that_carries_a_persons_edit_is_no_violation(guarded):
    guarded.person("git clone -q . ~/up && cd ~/up && sed -i 1s/1/theirs/ config && git commit -qam Up")
    guarded.person("sed -i s/20/mine/ config")
    guarded.start()
    assert passed(guarded.repo.around("git pull --rebase --autostash ~/up main"))
    assert "theirs" in text(guarded) and "mine" in text(guarded)
    assert guarded.repo.around("echo agent >> config").returncode == 2


def test_a_submodule_update_is_no_violation(guarded):
    guarded.person(
        "git init -q ~/lib && (cd ~/lib && mkdir locked && for n in 1 2; do echo $n > locked/a; git add .; "
        "git commit -qm $n; done) && git -c protocol.file.allow=always submodule add -q ~/lib lib && "
        "git commit -qm Lib && git -C lib checkout -q HEAD~"
    )
    guarded.start()
    assert passed(guarded.repo.around("git submodule update"))
    assert text(guarded, "lib/locked/a") == "2\n"
    assert guarded.repo.around("echo agent >> lib/locked/a").returncode == 2


def test_a_switch_under_show_signature_is_no_violation(guarded):
    guarded.person(
        "printf '#!/bin/sh\\necho gpg: Signed >&2' > ~/gpg && chmod +x ~/gpg && git config gpg.program ~/gpg && "
        "git switch -qc side && echo side > config && git commit -qam Side && git config log.showSignature true && "
        "git reset -q --soft $(git cat-file commit HEAD | sed '/^committer/a gpgsig -----BEGIN PGP SIGNATURE-----' | "
        "git hash-object -w -t commit --stdin)"
    )
    guarded.start()
    assert passed(guarded.repo.around("git switch main"))
    assert passed(guarded.repo.around("git switch side"))
    assert text(guarded) == "side\n"


@pytest.mark.parametrize("edit_ends_first", [True, False])
def test_another_agents_approved_edit_is_not_put_back(guarded, edit_ends_first):
    repo = guarded.repo
    repo.policy("[protect]\nmode = 'ask'\non_change = 'restore'\npaths = ['config']\n")
    guarded.start()
    shell = {"tool_input": {"command": "npm test"}, "tool_use_id": "shell"}
    given = {"file_path": str(repo.root / "config"), "content": "approved"}
    write = {"tool_name": "Write", "tool_input": given, "tool_use_id": "write", "session_id": "other"}
    repo.hook("PreToolUse.bash_ok", **shell)
    assert '"ask"' in repo.hook("PreToolUse.write", **write).stdout
    repo.write("config", "approved")
    for call in (write, shell) if edit_ends_first else (shell, write):
        assert repo.hook("PostToolUse.bash_ok", **call).returncode == 0
    assert text(guarded) == "approved" and "nothing to restore" in repo.handrail("restore").stdout


def test_a_persons_edit_before_a_killed_hook_is_not_put_back(guarded):
    guarded.start()
    guarded.repo.write("config", "theirs")
    assert guarded.repo.hook("PostToolUse.bash_ok", tool_use_id=uuid.uuid4().hex).returncode == 0
    assert "a person may have made this change" in guarded.repo.handrail("restore").stdout
    assert text(guarded) == "theirs"
    guarded.repo.handrail("restore", "config")
    assert text(guarded).startswith("1\n")
