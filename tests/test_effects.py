"""What a command line is seen to change, before it runs."""

import pytest

from handrail.model.events import UNKNOWN
from handrail.shell import programs
from handrail.shell.process import handler_for
from support import shell_fixture
from support.in_process import read_script
from support.scratch import cases, guards_that_object


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = shell_fixture.build(tmp_path_factory.mktemp("home") / "project")
    (root / "handrail.toml").write_text('[protect]\npaths = ["/.env", "contracts/**"]')
    return root


def effects(line, root):
    changes = read_script(line, str(root)).changes
    return [
        (change.kind, change.path.removeprefix(f"{root}/").replace(UNKNOWN, "?"), change.content) for change in changes
    ]


def test_written_commands_are_blocked_if_and_only_if_they_visibly_write(root, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent))
    wrong = [
        case["command"]
        for case in cases("shell-writes")
        if case["visible"]
        and ("protect" in guards_that_object(case["command"].replace("{root}", str(root)), root))
        != bool(case["changes"])
    ]
    assert wrong == []


def test_each_listed_program_has_a_handler():
    for module, names in programs.MODULES.items():
        assert all(map(handler_for, names.split()))
        assert set(getattr(programs, module).HANDLERS) == set(names.split())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("{ echo a; printf '%s\\n' b c; } > f; echo -n d >> f", [("write", "f", "a\nb\nc\nd")]),
        ("x=1; cat <<EOF | tee -a f\n$x $y\nEOF", [("append", "f", "1 ${}\n")]),
        ("make > f 2> g", [("write", "f", None), ("write", "g", None)]),
        ("echo a > contracts/$name; echo a > $dir/.env", [("write", "contracts/?", "a\n")]),
        ("cd $somewhere && rm .env", []),
        ("git clone x y; cd y; rm .env", [("delete", "y/.env", None)]),
        ("[ -f .env ] || cp .env.example .env; cp -n .env.example .env", []),
        ("if [ ! -f a ]; then touch a; else touch b; fi", [("write", "a", "")]),
        ("mkdir out && cp README.md out", [("write", "out/README.md", None)]),
        (
            "ls drafts | while read f; do rm contracts/$f; done",
            [("delete", f"contracts/{name}", None) for name in ("api.yaml", "schema.sql")],
        ),
        ("sed -i '' s/a/b/ README.md", [("write", "README.md", None)]),
        ("python -c \"open('f', 'w').write('a' + 'b')\"", [("write", "f", "ab")]),
        ("python -c \"print('open(\\\".env\\\", \\\"w\\\")'); 'a'.replace('a', '.env')\"", []),
        ("node -e \"const p = 'f'; fs.writeFileSync(p, 'a') // fs.rmSync('g')\"", [("write", "f", "a")]),
    ],
)
def test_effects(root, line, expected):
    assert effects(line, root) == expected


def test_nothing_is_executed_to_find_out(root):
    read_script("rm $(touch ran) `touch ran`; find . -exec touch ran ';'; python -c \"open('ran', 'w')\"", str(root))
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    "rest",
    [
        "echo a; " * 125_000,
        "$(" * 1000 + ")" * 1000,
        "a | " * 250_000,
        "if a; then",
        "x=aaaaaaaa; " + "x=$x$x; " * 60 + "echo $x",
    ],
    ids=["long", "deep", "pipes", "unfinished", "doubling"],
)
def test_an_unreadable_command_is_checked_as_far_as_it_can_be(root, rest):
    assert guards_that_object(f"rm .env; {rest}", root) == ["protect"]
