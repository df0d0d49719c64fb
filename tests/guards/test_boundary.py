import pytest

from support.scratch import for_user, only_a_receipt, passed

POLICY = """
[role.data]
writes = ["db/**"]
[role.web]
writes = ["web/**"]
[crew]
contract = ["db/api.sql"]
shared = ["uv.lock"]
[gate.red]
run = "false"
when = "commit"
"""


@pytest.fixture
def crew(repo):
    repo.policy(POLICY)
    repo.write("tasks/t.toml", "title = 'T'\naccept = 'false'\nrole = 'data'\nfrozen = 'db/check.sql'")
    for name in ("db/api.sql", "db/own/a.sql", "web/app.js", "uv.lock"):
        repo.write(name, "")
    repo.write(".gitignore", "dist/")
    (repo.root / "db/link").symlink_to("../web")
    repo.commit()
    repo.git("worktree", "add", "../linked", "-b", "handrail/data")
    (repo.home / "tmp").mkdir()
    repo.env |= {"HANDRAIL_ROLE": "data", "TMPDIR": str(repo.home / "tmp")}
    return repo


@pytest.mark.parametrize(
    ("command", "objection"),
    [
        ("echo > db/new.sql; rm -r db/own; echo > uv.lock; echo > web/dist/a; rm -rf web/dist; cat web/app.js", None),
        ("echo > ~/tmp/a 2>/dev/null; echo > $X/a; git stash; git restore web/app.js", None),
        ("sed -i s/a/b/ web/app.js", "web/app.js belongs to the role web"),
        ("echo > db/link/b.js", "web/b.js belongs to the role web"),
        ("mv web db/web", "belongs to the role web"),
        ("rm -r db", "db/api.sql is part of the frozen contract"),
        ("touch db/check.sql", "frozen contract"),
        ("echo > tasks/t.toml", "is a task file"),
        ("echo > README.md", "belongs to no role"),
        ("echo >> ~/.bashrc", "belongs to no role"),
        ("echo > ../linked/db/a.sql", "is in another worktree"),
        ("HANDRAIL_ROLE=web sh x.sh", "not yours to change"),
        ("python -m handrail task retry t", "for the user to run"),
    ],
)
def test_before_a_call(crew, command, objection):
    reply = crew.before_shell(command)
    assert passed(reply) if objection is None else objection in reply.stderr, reply
    assert objection is None or "handrail task block t --reason" in reply.stderr


def test_an_unknown_role_writes_nothing_and_no_role_anything(crew):
    crew.env["HANDRAIL_ROLE"] = "dta"
    assert all("no role `dta`" in crew.before_write(name, "").stderr for name in ("db/a", "uv.lock", "dist/a"))
    del crew.env["HANDRAIL_ROLE"]
    assert passed(crew.before_write("db/api.sql", ""))


def end_turn(repo, recorded="Stop.first", **changes):
    return repo.hook(recorded, last_assistant_message="Here is where it stands.", **changes)


def test_at_the_end_of_a_turn_only_its_own_changes_count_and_it_may_undo_them(crew):
    crew.write("web/draft.js", "a person's")
    crew.hook("SessionStart.startup")
    crew.around("echo x > web/app.js; echo x > web/stray.js; echo x > db/fine.sql")
    said = end_turn(crew).stderr
    assert "web/app.js" in said and "web/stray.js" in said and "draft" not in said and "fine" not in said
    assert end_turn(crew, "Stop.after_block").returncode == 2
    assert "outside its boundary" in for_user(end_turn(crew, "Stop.after_block"))
    undo = "git restore web/app.js && rm web/stray.js"
    assert passed(crew.before_shell(undo)) and crew.before_shell("rm web/draft.js").returncode == 2
    crew.shell(undo)
    assert only_a_receipt(end_turn(crew))


def test_a_subagent_is_not_blamed_for_what_others_do_beside_it(crew):
    del crew.env["HANDRAIL_ROLE"]
    data, web = ({"agent_id": role, "agent_type": role} for role in ("data", "web"))
    crew.hook("SubagentStart.reviewer", **data)
    crew.around("echo x > web/app.js", **web)
    crew.before_write("README.md", "")
    crew.write("README.md", "")
    assert passed(crew.hook("SubagentStop.reviewer", **data))
    crew.around("echo x > db/api.sql", **data)
    assert "db/api.sql" in crew.hook("SubagentStop.reviewer", **data).stderr


def test_at_the_commit_its_own_branch_takes_red_work_but_no_trespass(crew):
    crew.install()
    linked = crew.root.with_name("linked")
    assert crew.shell("echo x > db/a; git add -A; git commit -m Red", agent=False, cwd=linked).returncode == 0
    assert "belongs to the role web" in crew.shell("echo x > web/app.js; git commit -am Web", cwd=linked).stderr
    assert "not yours to move" in crew.shell("git branch integration", cwd=linked).stderr
    assert "gate red is red" in crew.shell("git merge --ff-only handrail/data").stderr
    assert crew.report("prove", "boundary", "briefing", "commit", "false_done")["ok"]
