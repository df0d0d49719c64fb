import os

import pytest

from support.projects import lay_out

SHOW = "[gate.show]\nisolated = true\ncache = false\nrun = '{}'\n"


@pytest.fixture
def project(repo):
    lay_out(repo, {".gitignore": "node_modules/\nout/\n", "a.txt": "a", "dir/b.txt": "b", "node_modules/x/i.js": "1"})
    return repo


def run(repo, command, *args):
    repo.policy(SHOW.format(f"({command}) > ~/said"))
    assert repo.report("gate", *args)["ok"]
    return (repo.home / "said").read_text()


def test_what_has_not_changed_is_not_copied_again(project):
    dates = "stat -c %z a.txt node_modules/x/i.js"
    first = run(project, dates)
    project.write("dir/b.txt", "changed")
    assert run(project, dates) == first == run(project, dates, "--commit", "HEAD")


def test_it_follows_the_tree_and_forgets_what_a_gate_did(project):
    before = project.snapshot()
    run(
        project,
        "echo 2 > node_modules/x/i.js; touch node_modules/y; echo x > a.txt; mkdir out; touch out/z; rm -r dir; ln"
        " -s ~ dir",
    )
    assert {path: each for path, each in project.snapshot().items() if path.name != "handrail.toml"} == before
    listing = "find . -name .git -prune -o -name handrail.toml -o -type f -print | sort | xargs grep -H ."
    assert run(project, listing).split()[2:] == ["./a.txt:a", "./dir/b.txt:b", "./node_modules/x/i.js:1"]
    assert not (project.home / "b.txt").exists()
    project.shell(
        "rm -r dir a.txt node_modules/x; echo f > dir; mkdir a.txt; echo c > a.txt/c; echo 3 > node_modules/n"
    )
    assert run(project, listing).split()[2:] == ["./a.txt/c:c", "./dir:f", "./node_modules/n:3"]
    project.shell("rm -r node_modules")
    assert run(project, listing, "--commit", "HEAD").split()[2:] == ["./a.txt:a", "./dir/b.txt:b"]


def test_a_file_of_the_same_size_gets_a_later_second(project):
    seconds = []
    for text in "bc":
        project.write("a.txt", text)
        os.utime(project.root / "a.txt", (1, 1))
        seconds.append(int(run(project, "stat -c %Y a.txt")))
    assert seconds[0] < seconds[1]


def test_a_folder_that_somebody_else_could_write_to_is_not_used(project):
    run(project, "true")
    (folder,) = project.home.glob("handrail-warm-*")
    folder.chmod(0o777)
    assert folder.name not in run(project, "pwd")
