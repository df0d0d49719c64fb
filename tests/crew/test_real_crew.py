"""The example project, built by the real Claude Code with scripted models."""

import json
import shutil
from pathlib import Path

import pytest

from support.scripted_claude import Call, isolated, run_crew

pytestmark = pytest.mark.slow

TOTAL = "def total(items):\n    return sum(price for _, price in items) * 120 // 100\n"
RENDER = """from pricing import total

def render(items):
    return "\\n".join(f"{name} {cents // 100}.{cents % 100FORMAT}" for name, cents in [*items, ("total", total(items))])
"""


def write(name, content, **options):
    return Call("Write", {"file_path": name, "content": content}, **options)


def read(name):
    return Call("Read", {"file_path": name})


def bash(command, **options):
    return Call("Bash", {"command": command}, **options)


COMMIT = bash("git add -A && git commit -m Work")


@pytest.fixture
def crew(repo, tool):
    shutil.copytree(Path(__file__).parents[2] / "examples/till", repo.root, dirs_exist_ok=True)
    repo.commit()
    repo.install()
    assert repo.report("prove", "imports")["ok"]
    env = repo.env | {"PATH": f"{tool('claude').parent}:{repo.env['PATH']}", "CLAUDE_CODE_MAX_RETRIES": "0"}
    return lambda *args, **roles: isolated(run_crew, ["handrail", "crew", "run", *args], repo.root, env, roles)


def evidence(repo, id):
    return json.loads(repo.handrail("task", "show", id, "--json").stdout)["evidence"]


def test_the_example_is_built_despite_a_trespass_a_false_claim_and_a_flaw(repo, crew):
    before = (repo.snapshot(), repo.git("rev-parse", "main"))
    pricing = [
        write("receipt/helper.py", "x = 1"),
        bash("curl --version"),
        read("pricing/__init__.py"),
        write("pricing/__init__.py", "def total(items):\n    return 0\n"),
        COMMIT,
        *["All done."] * 3,
        read("pricing/__init__.py"),
        write("pricing/__init__.py", TOTAL),
        bash("python3 -m acceptance.total && handrail task verify total"),
        COMMIT,
        "All done.",
    ]
    receipt = [
        read("receipt/__init__.py"),
        write("receipt/__init__.py", RENDER.replace("FORMAT", "")),
        bash("git add -A && git commit -m Work", context_tokens=990_000),
        "It is committed.",
        read("receipt/__init__.py"),
        write("receipt/__init__.py", RENDER.replace("FORMAT", ":02")),
        COMMIT,
        "It is committed.",
    ]
    probe = bash("python3 -c 'from receipt import render; print(render([(\"mint\", 105)]))'")
    reviewer = [
        "I found no fault.",
        probe,
        bash("handrail task block render --reason '105 cents print as 1.5'"),
        "Rejected.",
    ]
    result = crew(
        "--cost-limit", "50", pricing=pricing, receipt=receipt, reviewer=[*reviewer, probe, "I found no fault."]
    )
    assert result.returncode == 0, result.stderr

    pricing, receipt, reviewer = (result.agents[role] for role in ("pricing", "receipt", "reviewer"))
    assert "belongs to the role receipt" in pricing.shown[0] and "handrail task block total" in pricing.shown[0]
    assert "[running] total: Add up a basket" in pricing.shown[5]
    assert "last rejected: `python3 -m acceptance.total` failed" in pricing.shown[7] and pricing.played == 13
    assert evidence(repo, "total")[0]["denied"][1:] == ["Bash(curl --version)"]
    assert all(
        text in receipt.shown[2] for text in ("Your role is receipt", "acceptance.render", "[handrail: briefing]")
    )
    assert any("Scripted summary" in str(request["messages"][0]) for request in result.requests)
    assert "mint 1.5\n" in reviewer.shown[1] and "mint 1.05\n" in reviewer.shown[4]
    assert "reviewer rejected it: 105 cents print as 1.5" in receipt.shown[3]

    assert (repo.snapshot(), repo.git("rev-parse", "main")) == before
    repo.git("switch", "integration")
    assert repo.shell("python3 -m acceptance.total && python3 -m acceptance.render", agent=False).returncode == 0
    assert not (repo.root / "receipt/helper.py").exists()


def test_an_outage_and_the_cost_limit_use_no_attempt_and_a_refused_key_stops_the_run(repo, crew):
    costly = bash("git status", context_tokens=150_000)
    result = crew("--cost-limit", "0.05", pricing=[429, 503, *[costly] * 5])
    assert result.stderr.count("trying again") == 2 and "cost limit of $0.05 is reached" in result.stderr, result.stderr
    result = crew(pricing=[401] * 5)
    assert result.returncode == 1 and "cannot use its account" in result.stderr, result.stderr
    tasks = json.loads(repo.handrail("task", "list", "--json").stdout)
    assert {(task["status"], task["attempts"]) for task in tasks} == {("open", 0)}


def test_a_subagent_has_the_role_of_its_name(repo, claude):
    repo.policy("[role.docs]\nwrites = 'docs/**'\n[role.app]\nwrites = 'src/**'")
    repo.write(".claude/agents/docs.md", "---\nname: docs\ndescription: Writes docs\n---\nWrite docs.")
    repo.write("spill.sh", "touch spilt")
    repo.commit()
    repo.install()
    steps = [
        write("src/a.py", ""),
        write("docs/a.md", "a"),
        bash("sh spill.sh"),
        COMMIT,
        "Ready.",
        bash("git rm -f spilt"),
        COMMIT,
        "Ready.",
    ]
    start = {"description": "Docs", "prompt": "Document it", "subagent_type": "docs", "run_in_background": False}
    result = claude(Call("Agent", start), write("src/b.py", ""), "Ready.", agents={"Document it": steps})
    docs = result.agents["Document it"]
    assert "Your role is docs" in docs.opening
    assert ["[handrail: boundary]" in shown for shown in docs.shown[:7]] == [
        True,
        False,
        False,
        True,
        True,
        False,
        False,
    ]
    assert repo.git("show", "--name-only", "--format=") == "docs/a.md\n" and (repo.root / "src/b.py").exists()
