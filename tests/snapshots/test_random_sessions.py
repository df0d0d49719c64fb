"""Random edits, git commands, scripts and kills. Every snapshot must come back byte for byte."""

import json
import os
import random
import shutil
import subprocess
import time
from contextlib import suppress

import pytest

from support.sessions import files_of

NAMES = ["a", "a/b", "a/b/c", "src/app.py", "src/é ü.txt", "with space", "-dash", "line\nbreak", 'q"uote*', "d/e.txt"]
GIT = [
    "git add -A",
    "git add -A && git commit -m Work",
    "git commit -a --amend -m Amended",
    "git stash -u",
    "git stash pop",
    "git stash clear",
    "git reset --hard HEAD~",
    "git reset HEAD~",
    "git clean -fd",
    "git switch -C side",
    "git switch -f main",
    "git rm -r --cached src",
    "git update-index --assume-unchanged src/other.py && echo hidden >> src/other.py",
    "git reflog expire --expire=now --all && git gc --prune=now",
]


def change_a_file(root, dice):
    path = root / dice.choice(NAMES)
    with suppress(OSError):  # a file is in the way of a folder, or the like
        if dice.random() < 0.2 and not path.is_symlink():
            return path.chmod(dice.choice([0o600, 0o644, 0o664, 0o755, 0o700]) | 0o100 * path.is_dir())
        if any(folder.is_symlink() for folder in path.parents):
            return None
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        if (roll := dice.random()) < 0.2:
            path.symlink_to(dice.choice(["src", "nowhere", "src/other.py"]))
        elif roll < 0.85:
            path.write_bytes(dice.choice([b"", b"text\n", b"crlf\r\nmixed\n", dice.randbytes(300)]))
    return None


def kill_midway(repo, dice, *args, stdin=""):
    argv = (repo.python, "-I", "-m", "handrail", *args)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(argv, cwd=repo.root, env=repo.env, text=True, **pipes) as process:
        process.stdin.write(stdin)
        process.stdin.close()
        time.sleep(dice.uniform(0.03, 0.1) if stdin else dice.uniform(0.3, 0.7))
        process.kill()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("SESSION_SEEDS", "3"))))
def test_every_snapshot_comes_back(session, seed):
    repo, dice, expected = session.repo, random.Random(seed), {}
    repo.write(".gitattributes", "*.txt text=auto\n")
    repo.commit()
    session.start()
    for _ in range(25):
        for _ in range(3):
            change_a_file(repo.root, dice)
        files, known = files_of(repo.root), set(os.listdir(session.store / "records"))
        roll = dice.random()
        if roll < 0.3:
            session.prompt()
        elif roll < 0.6:
            session.call(dice.choice(GIT), approve=True)
        elif roll < 0.8:
            repo.shell(dice.choice(GIT))
        elif roll < 0.92 or not expected:
            kill_midway(repo, dice, "hook", stdin=json.dumps(repo.payload("UserPromptSubmit.prompt")))
        else:
            kill_midway(repo, dice, "undo", dice.choice(list(expected)))
        taken = set(os.listdir(session.store / "records")) - known
        expected |= {name.removesuffix(".json"): files for name in taken if name.endswith(".json")}
    assert len(expected) > 4
    for id in dice.sample(list(expected), len(expected)):
        session.undo(id)
        assert files_of(repo.root) == expected[id], id
