import os
import shutil
from pathlib import Path

import pytest

from support import scripted_claude
from support.scratch import Scratch

INSTALLED_CLAUDE = Path(__file__).parents[1] / ".tools/node_modules/.bin/claude"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the tests that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path_factory):
    for name in [
        name for name in os.environ if name.startswith(("CLAUDE", "HANDRAIL", "GIT_DIR", "GIT_WORK", "GIT_INDEX"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.getbasetemp()))


@pytest.fixture
def repo(tmp_path):
    return Scratch(tmp_path.resolve())


@pytest.fixture
def claude(repo):
    """Runs the real Claude Code in `repo`, against a scripted model."""
    if not shutil.which(INSTALLED_CLAUDE):
        pytest.skip("Claude Code is not installed in .tools; run scripts/install-claude")

    def session(*steps, cwd=repo.root, **options):
        result = scripted_claude.run_isolated(cwd, steps, home=repo.home, claude=str(INSTALLED_CLAUDE), **options)
        assert result.returncode == 0, result.stderr
        return result

    return session
