"""The one file from which a hook loads its modules."""

import json
import shutil

import pytest

import handrail
from support.scratch import github_token


@pytest.fixture
def package(repo):
    return shutil.copytree(handrail.__path__[0], repo.home / "site/handrail")


def advice(repo, package):
    payload = repo.payload("PreToolUse.write", tool_input={"file_path": "a.py", "content": github_token()})
    argv = ("env", f"PYTHONPATH={package.parent}", repo.python, "-P", "-m", "handrail", "hook")
    return repo.run(*argv, stdin=json.dumps(payload)).stderr


def test_a_changed_source_or_a_damaged_file_is_never_what_runs(repo, package):
    assert "Read it from the environment" in advice(repo, package)
    source = package / "guards/secrets.py"
    source.write_text(source.read_text().replace("Read it from", "Take that from"))
    assert "Take that from the environment" in advice(repo, package)
    [bundle] = package.glob("__pycache__/*.bundle")
    whole = bundle.read_bytes()
    assert b"Take that from" in whole
    for damaged in (b"", whole[:100], whole[: len(whole) // 2]):
        bundle.write_bytes(damaged)
        assert "Take that from the environment" in advice(repo, package)
