"""The policy that `init` writes."""

import re
from collections.abc import Collection
from pathlib import Path

import tomlkit

from handrail.guards import BUILT_IN
from handrail.policy.schema import Policy
from handrail.repo.files import read_text
from handrail.repo.project import Project

STARTER = """\
# What coding agents may do here. After a change, run `handrail prove`.
# A guard's mode is "block", "ask", "warn" or "off". A key that you set replaces its default.

on_error = "allow"  # or "block": stop tool calls when handrail itself fails

[protect]  # readable, never writable; by default .env and its variants
mode = "block"
# paths = [".env", "contracts/**"]
# on_change = "restore"  # undo what a script changed, instead of only reporting it

[tamper]  # hands off this file, the hook settings and git's hooks
mode = "ask"

[destructive]  # force-push, reset --hard, rm -rf of the repository, and the like
mode = "ask"

[false_done]  # no "all done" while tasks are open
mode = "block"

[secrets]  # no new key, token or password in a file
mode = "block"
# allow = [".env.example", "tests/fixtures/**"]

[context_cap]  # CLAUDE.md, AGENTS.md and MEMORY.md stay small
mode = "block"
# limits = { "CLAUDE.md" = "40 kB", "MEMORY.md" = ["25 kB", "200 lines"] }

[retry_loop]  # no third try of a failing command until something changes
mode = "block"
# strikes = 2

[approval]  # state the stakes before asking for a go-ahead ("on" or "off")
mode = "on"

[briefing]  # retell role, task and gates at each start and after each compaction ("on" or "off")
mode = "on"
# files = ["PLAN.md"]

[boundary]  # an agent with a [role.NAME] writes only that role's paths
mode = "block"
"""


_GATE = """
# A gate is a command that must pass before a commit or a claim of "done". To use this one, uncomment it, name a
# defect that it must catch, and run `handrail prove`.
# [gate.tests]
# run = "{run}"
# when = ["commit", "done"]
#
# [[gate.tests.defect]]
# name = "what is wrong"
# file = "a source file"
# replace = "correct code"
# with = "faulty code"
# expect = "text in the failing output"
"""

# The first file that is there and holds the text decides.
_TEST_COMMANDS = (
    ("Makefile", r"(?m)^test *:", "make test"),
    ("justfile", r"(?m)^test\b.*:", "just test"),
    ("package.json", r'"test"\s*:\s*"(?!echo .{0,20}no test)', "npm test"),
    *((name, "", "pytest -q") for name in ("pytest.ini", "conftest.py", "tests/conftest.py")),
    *((name, "pytest", "pytest -q") for name in ("pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt")),
    *((name, "", "pytest -q") for name in ("tests/**/test_*.py", "test_*.py")),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("mix.exs", "", "mix test"),
    ("Gemfile", "rspec", "bundle exec rspec"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn -q test"),
    ("*.sln", "", "dotnet test"),
)
_BY_LOCK_FILE = {
    "pytest -q": {"uv.lock": "uv run pytest -q", "poetry.lock": "poetry run pytest -q"},
    "npm test": {"pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test", "bun.lock": "bun run test"},
}


def starter(root: Path) -> str:
    """With a gate in a comment, if the project has one of the usual test commands."""
    for glob, mark, run in _TEST_COMMANDS:
        if any(re.search(mark, read_text(str(path)) or "") for path in root.glob(glob)):
            run = next((other for lock, other in _BY_LOCK_FILE.get(run, {}).items() if (root / lock).exists()), run)
            return STARTER + _GATE.format(run=run)
    return STARTER


def receipt_path(project: Project) -> Path:
    """Holds the fingerprint of the policy that `init` wrote."""
    return Path(project.state_dir, "starter-policy")


def with_only(text: str, guards: Collection[str]) -> str:
    """The same policy, comments and all, with these guards on and the others off."""
    document = tomlkit.parse(text.removeprefix("\ufeff"))
    defaults = Policy().model_dump()
    for name in BUILT_IN:
        is_off = document.get(name, {}).get("mode", "").strip().lower() == "off"
        if is_off == (name in guards):
            document.setdefault(name, {})["mode"] = defaults[name]["mode"] if is_off else "off"
    return tomlkit.dumps(document)
