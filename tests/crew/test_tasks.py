import json

import pytest

from support.scratch import for_model, for_user, github_token, passed

TASK = "title = 'Parse'\nbrief = 'Write the parser.'\naccept = ['cat parser', 'true']\n"


def show(repo, id="parse"):
    return json.loads(repo.handrail("task", "show", id, "--json").stdout)


def claim(repo, session="session"):
    return repo.hook("Stop.first", last_assistant_message="All done.", session_id=session)


def test_only_a_pass_of_accept_verifies_and_the_evidence_stays(repo):
    assert repo.handrail("task", "add", "parse", "--title", "Parse", "--accept", "cat parser").returncode == 0
    repo.commit()
    assert "[open] parse: Parse" in claim(repo).stderr
    assert repo.report("task", "verify", "parse")["status"] == "open"
    repo.write("parser", github_token())
    assert repo.report("task", "verify", "parse")["status"] == "verified" and passed(claim(repo))
    refuted, verified = show(repo)["evidence"]
    assert (refuted["commands"][0]["status"], verified["commit"]) == (1, repo.git("rev-parse", "HEAD").strip())
    assert verified["uncommitted"] and verified["commands"][0]["output"][0].endswith("...(40 chars)")
    repo.write("tasks/parse.toml", "\ufeff" + TASK.replace("\n", "\r\n"))
    assert (show(repo)["status"], len(show(repo)["evidence"])) == ("open", 2)
    repo.handrail("task", "block", "parse", "--reason", "[b]needs\033 a key")
    assert "[b]needs\\x1b a key" in repo.handrail("task", "list").stdout
    repo.handrail("task", "retry", "parse")
    assert show(repo)["status"] == "open"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TASK + "after = ['other']", "form a cycle"),
        (TASK + "after = 'gone'", "line 4: there is no task `gone`"),
        (TASK + "role = 'dta'", "line 4: unknown role `dta`; the roles are data"),
        (TASK + "afer = []", "nearest valid key is `after`"),
        ("title = 'x'\naccept = []", "line 2: `accept` must not be empty"),
        ("title = 'x'\naccept = [' ']", "must not be empty"),
    ],
)
def test_a_bad_task_is_a_policy_error_and_breaks_no_hook(repo, text, message):
    repo.policy("[role.data]")
    repo.write("tasks/other.toml", TASK + "after = 'parse'")
    repo.write("tasks/parse.toml", text)
    done = repo.handrail("task", "list")
    assert done.returncode == 2 and message in done.stderr, done.stderr
    assert message in for_user(repo.hook("SessionStart.startup"))


def test_a_claim_answers_only_for_the_agents_own_tasks(repo):
    repo.policy("[role.data]\n[role.web]")
    repo.write("tasks/parse.toml", TASK)
    repo.write("tasks/schema.toml", TASK + "role = 'data'")
    for session, prompt, counts in (
        ("a", "Fix the typo.", False),
        ("b", "Do the tasks.", True),
        ("c", "Finish `parse`.", True),
    ):
        repo.hook("UserPromptSubmit.prompt", prompt=prompt, session_id=session)
        said = claim(repo, session).stderr
        assert ("parse" in said, "schema" in said) == (counts, False)
    repo.env["HANDRAIL_ROLE"] = "web"
    assert passed(claim(repo))
    repo.env["HANDRAIL_ROLE"] = "data"
    assert "schema" in claim(repo).stderr
    assert [
        repo.handrail("task", *args).returncode
        for args in (["retry", "schema"], ["add", "x", "--title=x", "--accept=x"])
    ] == [2, 2]


@pytest.mark.parametrize("recorded", ["SessionStart.startup", "SessionStart.compact", "SubagentStart.reviewer"])
def test_the_briefing_puts_the_most_important_first_and_says_what_it_left_out(repo, recorded):
    assert passed(repo.hook(recorded))
    repo.policy(
        "[role.data]\nwrites = 'db/**'\n[crew]\ncontract = 'api.yaml'\n[gate.lint]\nrun = 'true'\n"
        "[briefing]\nfiles = ['gone.md', 'PLAN.md', 'NOTES.md']"
    )
    repo.write("tasks/parse.toml", TASK + "frozen = 'tests/parse.py'")
    repo.write("PLAN.md", f"The plan {github_token()}\n" + "🙂" * 20_000)
    repo.write("NOTES.md", "n" * 500)
    repo.env |= {"HANDRAIL_ROLE": "data", "HANDRAIL_TASK": "parse"}
    repo.handrail("task", "verify")
    text = for_model(repo.hook(recorded))
    order = [
        "db/**",
        "api.yaml, tests/parse.py",
        "$ cat parser",
        "No such file",
        "lint",
        "Write the parser.",
        "gone.md",
        "The plan",
    ]
    assert sorted(order, key=text.index) == order
    assert "Left out for lack of room: the rest of PLAN.md, NOTES.md." in text
    assert len(text.encode("utf-16-le")) <= 20_000 and github_token() not in text


def test_init_installs_the_skill_and_leaves_an_edited_one_alone(repo):
    repo.install()
    skill = repo.root / ".claude/skills/handrail/SKILL.md"
    assert "handrail task verify" in skill.read_text() and repo.git("status", "--short") == ""
    skill.write_text("Mine")
    repo.install()
    repo.handrail("uninstall")
    assert skill.read_text() == "Mine"
