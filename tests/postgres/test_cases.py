import tomllib

import pytest

from support.databases import large_schema
from support.scratch import DATA

FOLDER = DATA / "postgres"
CASES = [
    pytest.param(path.stem, case, id=f"{path.stem}-{name}", marks=[pytest.mark.slow] * bool(number % 6))
    for path in sorted(FOLDER.glob("*.toml"))
    for number, (name, case) in enumerate(tomllib.loads(path.read_text()).items())
]


@pytest.mark.parametrize(("kind", "case"), CASES)
def test_a_defect_is_found_a_sound_schema_passes_and_the_flip_reverses_that(check, kind, case):
    settings = {key: case[key] for key in ("functions", "sealed") if key in case}
    if "holds" in case:
        settings["invariant"] = [{"table": case["object"], "holds": case["holds"]}]
    migrations = [case[key] for key in ("sql", "then") if key in case]
    states = [(migrations, case["defective"])]
    states += [([*migrations, case["flip"]], not case["defective"])] if "flip" in case else []
    for scripts, defective in states:
        report = check(*scripts, **settings)
        if not defective:
            assert (report.findings, report.undecided) == ([], [])
            continue
        found = [each for each in report.findings if each.check == kind]
        assert {each.object for each in found} & {case["object"], case.get("through")}
        assert all(each.role and each.statement and each.fix for each in found)
        if not any("..." in each.fix for each in found):
            mended = check(*scripts, *(each.fix for each in found), **settings)
            assert not {each.message for each in mended.findings} & {each.message for each in found}


@pytest.mark.parametrize("name", ["chat", "marketplace", "saas"])
def test_a_sound_application_is_clean(check, name):
    report = check(*(path.read_text() for path in sorted((FOLDER / name).iterdir())))
    assert (report.findings, report.undecided) == ([], [])
    assert report.examined["policies"] > 30


def test_every_policy_without_a_grant_is_named_in_a_large_schema(check):
    report = check(large_schema(granted=False))
    assert len({each.policy for each in report.findings}) == len(report.findings) == 141
    assert check(large_schema(granted=True)).ok
