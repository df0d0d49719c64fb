import tomllib

import pytest

from handrail.text import approvals, phrases
from handrail.text.claims import claims_completion
from support.scratch import DATA

NEVER = r"(?!)"
MAKE_A_CLAIM = {"SWEEPING", "BARE", "MODEST", "REASSURANCES"}


def entries(table, groups):
    """(name, dict, key) for each entry of the groups. A name is `GROUP` or `GROUP.key`, without any cue."""
    for group in groups:
        if not isinstance(table[group], dict):
            yield group, table, group
            continue
        under_cues = [value for value in table[group].values() if isinstance(value, dict)]
        for named in under_cues or [table[group]]:
            yield from ((f"{group}.{key}", named, key) for key in named)


PUBLIC = [name for name in vars(phrases) if not name.startswith("_")]
PATTERNS = [*entries(vars(phrases), PUBLIC), *entries(vars(approvals), ["_ASKS"])]
WRITTEN = tomllib.loads((DATA / "phrases.toml").read_text(encoding="utf-8"))
EXAMPLES = {name: table[key] for name, table, key in entries(WRITTEN, WRITTEN)}


def is_answered_rightly(name, text):
    group = name.partition(".")[0]
    if group == "_ASKS":
        return approvals.concerns_approval(text)
    return claims_completion(text) == (group in MAKE_A_CLAIM)


def test_every_pattern_has_examples_and_every_example_a_pattern():
    assert sorted(name for name, _, _ in PATTERNS) == sorted(EXAMPLES)
    assert [name for name, texts in EXAMPLES.items() if not texts] == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_get_the_right_answer(name):
    assert [text for text in EXAMPLES[name] if not is_answered_rightly(name, text)] == []


@pytest.mark.parametrize(("name", "table", "key"), PATTERNS, ids=[name for name, _, _ in PATTERNS])
def test_examples_get_the_wrong_answer_without_their_pattern(name, table, key, monkeypatch):
    monkeypatch.setitem(table, key, NEVER)
    assert [text for text in EXAMPLES[name] if is_answered_rightly(name, text)] == []
