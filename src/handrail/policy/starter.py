"""The policy that `init` writes."""

import re
from collections.abc import Collection
from pathlib import Path

import tomlkit

from handrail.model.guard import load_guard
from handrail.model.settings import Policy, Setting
from handrail.policy.compiler import compile_policy
from handrail.policy.registry import built_in_guards
from handrail.repo.files import read_text
from handrail.repo.project import POLICY_FILE, Project

_HEAD = """\
# What coding agents may do here. After a change, run `handrail prove`.
# A guard's mode is "block", "ask", "warn" or "off". A key that you set replaces its default.

on_error = "allow"  # or "block": stop tool calls when handrail itself fails

[snapshots]  # copies of unsaved work, for `handrail undo`
mode = "on"
# keep = "7d"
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


def guard_tables() -> str:
    """Each guard with its default mode, and an example of its main settings in a comment."""
    text = _HEAD
    for guard in (each for each in built_in_guards().values() if not each.named):
        text += f'\n[{guard.name}]  # {guard.purpose}\nmode = "{guard.settings.mode}"\n'
        for key, declared in vars(guard.settings).items():
            if isinstance(declared, Setting) and declared.example:
                text += f"# {key} = {declared.example}\n"
    return text


def starter(root: Path) -> str:
    """With a gate in a comment, if the project has one of the usual test commands."""
    for glob, mark, run in _TEST_COMMANDS:
        if any(re.search(mark, read_text(str(path)) or "") for path in root.glob(glob)):
            run = next((other for lock, other in _BY_LOCK_FILE.get(run, {}).items() if (root / lock).exists()), run)
            return guard_tables() + _GATE.format(run=run)
    return guard_tables()


def receipt_path(project: Project) -> Path:
    """Holds the fingerprint of the policy that `init` wrote."""
    return Path(project.state_dir, "starter-policy")


def switchable(policy: Policy) -> dict[str, str]:
    """The guards that have a table of their own, each with its default mode."""
    guards = (load_guard(configured.source) for configured in policy.guards.values())
    return {guard.name: guard.settings.mode for guard in guards if not guard.named}


def with_only(text: str, guards: Collection[str]) -> str:
    """The same policy, comments and all, with these guards on and the others off."""
    document = tomlkit.parse(text.removeprefix("\ufeff"))
    policy = compile_policy(text, POLICY_FILE)[1]
    for name, default in switchable(policy).items():
        if policy.is_on(name) != (name in guards):
            document.setdefault(name, {})["mode"] = default if name in guards else "off"
    return tomlkit.dumps(document)
