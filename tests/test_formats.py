"""What a release has stored must open in every later one. Never regenerate a `format-N` folder; add the next."""

import json
import shutil
import sqlite3
import time
import tomllib
from contextlib import closing

import jsonschema
import pytest

from handrail.model.events import Origin
from handrail.model.verdicts import Entry
from handrail.policy.json_schema import json_schema
from handrail.store import database as store
from support.scratch import DATA

ROOT = DATA.parents[1]


def test_what_format_1_stored_opens_whole(repo):
    shutil.copytree(DATA / "format-1", repo.root, dirs_exist_ok=True)
    (repo.root / "state").rename(repo.state)
    with closing(sqlite3.connect(repo.state / store.FILE)) as connection, connection:
        connection.executescript((repo.root / "store.sql").read_text())
        for table in ("state", "log"):  # or they would be pruned
            connection.execute(f"UPDATE {table} SET time = ?", [time.time()])
    assert "[pending] Ship it" in repo.hook("Stop.first", last_assistant_message="All done.").stderr
    assert "> rm .env" in repo.handrail("log").stdout
    report = json.loads(repo.handrail("report", "--json").stdout)
    assert [each["name"] for each in report["controls"] if each["proof"] == "proven"] == ["protect", "gate.unit"]
    task = json.loads(repo.handrail("task", "show", "t", "--json").stdout)
    assert (task["status"], task["evidence"][0]["commands"][0]["command"]) == ("verified", "true")


def test_the_oldest_entries_go_when_the_store_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 500_000)
    kept, now = store.Store(str(tmp_path)), time.time()
    kept.begin()
    for number in range(1000):
        kept.log(Entry.of(now + number / 1000, Origin(), "block", "", "x" * 2000))
        kept.mark_event(now)
    kept.commit()
    kept.close()
    assert (tmp_path / store.FILE).stat().st_size < 550_000
    assert kept.entries("block", 0)[-1].time == now + 0.999


def test_the_published_schema_is_current():
    assert (ROOT / "docs/handrail.schema.json").read_text() == json_schema() + "\n"


def test_the_schema_takes_every_policy_in_the_docs_and_no_unknown_key():
    pages = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    policies = [tomllib.loads(block.partition("```")[0]) for block in pages.split("```toml")[1:]]
    policies += [
        tomllib.loads(path.read_text()) for path in (ROOT / "handrail.toml", ROOT / "examples/till/handrail.toml")
    ]
    for policy in (each for each in policies if "accept" not in each):  # that one is a task
        jsonschema.validate(policy, json.loads(json_schema()))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"protect": {"path": []}}, json.loads(json_schema()))
