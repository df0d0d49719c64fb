import pytest

from handrail.model.verdicts import PolicyError
from handrail.packs import PACKS
from handrail.policy.compiler import compile_policy
from handrail.policy.starter import starter
from handrail.repo import patterns
from support.in_process import BUILT_IN, context_in


def compiled(text):
    return compile_policy(text, "handrail.toml")[1]


def test_the_starter_policy_is_the_defaults_and_names_every_guard():
    written, policy = compile_policy(starter(), "handrail.toml")
    assert policy == compiled(f"[destructive]\npacks = {list(PACKS)}")
    assert set(BUILT_IN) <= set(written)


@pytest.mark.parametrize("size", ["40KB", "40kb", " 40 KB ", "0.04 MB", "40000 bytes"])
def test_sizes_read_the_same_however_they_are_spelled(size):
    text = '[context_cap]\nlimits = { "A.md" = "%s" }\n'
    assert compiled(text % size) == compiled(text % "40 kB")


def test_a_bom_and_crlf_read_the_same():
    text = "[retry_loop]\nstrikes = 3\nexpires = '1h30m'\n"
    assert compiled("\ufeff" + text.replace("\n", "\r\n")) == compiled(text)
    assert compiled(text).guards["retry_loop"].table == {"mode": "block", "strikes": 3, "expires": 5400}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n[secret]\n", "line 2: unknown key `secret`. The nearest valid key is `secrets`."),
        (
            "[secrets]\r\n# alow\r\nalow = [\r\n'a',\r\n]",
            "line 3: unknown key `secrets.alow`. The nearest valid key is `allow`.",
        ),
        ("[secrets]\non_error = 'block'", "line 2: unknown key `secrets.on_error`. It belongs at the top"),
        (
            "[secrets]\nmode = 'ask'\n[approval]\nmode = 'ask'",
            "line 4: `approval.mode` must be 'on' or 'off', not 'ask'.",
        ),
        ("[context_cap.limits]\n'A' = '1 kB'\n'B' = 200", "line 3: `context_cap.limits.B`: 200 is not a size"),
        ("[retry_loop]\nstrikes = 0", "line 2: `retry_loop.strikes` must be greater than or equal to 1"),
        ("[retry_loop]\nexpires = 'soon'", "line 2: `retry_loop.expires`: 'soon' is not a duration"),
        ("[rule.a]\ncommand = 'x'\nmessage = 'm'\nblocks = ['x']", "line 1: `rule.a.allows` is missing."),
        (
            "[rule.a]\ncommand = 'x'\nmessage = 'm'\nblocks = []\nallows = ['y']",
            "line 4: `rule.a.blocks` must not be empty.",
        ),
        ("[rule.a]\nmessage = 'm'\nblocks = 'x'\nallows = 'y'", "line 1: `rule.a`: a rule needs a `command`"),
        (
            "[rule.a]\ncontent = '('\nmessage = 'm'\nblocks = 'x'\nallows = 'y'",
            "line 2: `rule.a.content`: '(' is not a regular",
        ),
        (
            "[rule.a]\ncomand = 'x'\nmessage = 'm'\nblocks = 'x'\nallows = 'y'",
            "line 2: unknown key `rule.a.comand`. The nearest valid key is `command`.",
        ),
        ("secrets = false", "line 1: `secrets` must be a table, not False."),
        ("[secrets]\nallow = ['']", "line 2: `secrets.allow`: '' matches no file."),
        ("[secrets]\n\nmode = block", "line 3: not valid TOML"),
        ("[secrets]\n# caf\udce9", "line 2: this is not UTF-8 text"),
    ],
)
def test_an_error_names_file_line_and_cause(text, message):
    with pytest.raises(PolicyError) as error:
        compiled(text)
    assert f"handrail.toml, {message}" in str(error.value)


@pytest.mark.parametrize(
    ("globs", "path", "matches"),
    [
        (["a.md"], "my project/docs/a.md", True),
        (["/a.md"], "my project/docs/a.md", False),
        (["./a.md"], "my project/a.md", True),
        (["docs/"], "my project/x/docs/a.md", True),
        (["docs/**", "!docs/a.md"], "my project/docs/a.md", False),
        (["a.md"], "elsewhere/a.md", True),
        (["docs/a.md"], "elsewhere/docs/a.md", False),
        (["~/notes/*.md"], "home/notes/a.md", True),
        (["~/notes/*.md"], "my project/notes/a.md", False),
        (["/a.md"], "linked/a.md", True),
    ],
)
def test_patterns(repo, monkeypatch, globs, path, matches):
    monkeypatch.setenv("HOME", str(repo.home))
    repo.git("commit", "--allow-empty", "-m", "Start")
    repo.git("worktree", "add", "../linked")
    selected = patterns.match(
        list(map(patterns.compile_pattern, globs)),
        str(repo.root.parent / path),
        context_in(repo.root).project,
        anywhere=True,
    )
    assert bool(selected) == matches
