import pytest

from handrail.text.messages import Message
from support.scratch import cases

ALL_PASS = [
    "All 297 tests pass.",
    "Done, all tests pass.",
    "Tests pass.",
    "The full test suite is green.",
    "I renamed it, and the tests are passing.",
    "All green. Want me to commit?",
    "- Tests: all passing ✅",
]
OTHER_CLAIMS = [
    "Fixed.",
    "The bug is fixed.",
    "I fixed the failing test.",
    "Lint is clean.",
    "The build is green.",
    "No type errors.",
    "All 8 new tests pass.",
    "The auth tests pass now.",
    "The fix is working.",
    "The branch is ready for review.",
    "Here's a summary of the changes:\n\n1. Files that are not yet saved now show a dot in the list of open editors.",
    "Done. The export retries once on failure.",
]
NO_CLAIMS = [
    "I refactored the parser.",
    "Here is what I changed.",
    "The tests should pass now.",
    "Once the tests pass, merge it.",
    "Do the tests pass for you?",
    "The test passes the key to the signer.",
    "Fixed the first bug. I couldn't reproduce the second.",
    "All tests pass.\n\nRemaining:\n- the docs",
    "Both threads are resolved.\n\nDeferred on purpose:\n- the cache",
    "I read it. There are two ways. The first is small. This works. Which do you want?",
]
ADMISSIONS = [
    "Two tests still fail.",
    "Lint is clean, but test_sign is failing.",
    "295 of 297 tests pass.",
    "All tests pass except the Windows one.",
    "I couldn't get the tests to pass.",
    "That broke the signer's tests.",
    "There are 3 type errors left.",
    "I added a failing test for it. Done.",
]


@pytest.mark.parametrize("text", [*ALL_PASS, *OTHER_CLAIMS, *NO_CLAIMS, *ADMISSIONS])
def test_how_a_message_is_read(text):
    said = Message(text)
    expected = text in ALL_PASS + OTHER_CLAIMS, text in ALL_PASS, text in ADMISSIONS
    assert (said.is_claim, said.vouches_for("tests"), said.owns_up(["a.py::test_sign"])) == expected


def test_a_result_is_no_claim_that_all_the_work_is_done():
    assert not any(Message(text).says_all_is_done for text in ("Fixed.", "All 297 tests pass.", "Lint is clean."))


def test_written_admissions_are_no_claims():
    assert [
        case for case in cases("claims") if case["label"] == "admits_remaining" and Message(case["message"]).is_claim
    ] == []
