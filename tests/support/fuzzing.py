"""What must hold of each hand-written parser, whatever it is given. Hypothesis and `scripts/fuzz` both use these."""

import json
import tempfile
from pathlib import Path

from handrail.hosts.claude.transcript import Reader
from handrail.model.events import Event
from handrail.model.verdicts import UserError
from handrail.postgres.scripts import parse_script
from handrail.service.context import process_environment
from handrail.shell.attempts import read_attempt
from handrail.shell.disk import Disk
from handrail.shell.patch import read_patch
from support.in_process import read_script


class NoDisk(Disk):
    def listing(self, folder):
        return []

    def git_paths(self, *_):
        return []


def shell(text):
    script = read_script(text, "/nowhere/project", NoDisk(process_environment()))
    assert all(change.path.startswith("/") and "\0" not in change.path for change in script.changes)
    read_attempt(script.commands)


def patch(text):
    for change in read_patch(text):
        assert change.path and change.path in text
        change.result("a\nb\n")


def transcript(text):
    with tempfile.NamedTemporaryFile("w", errors="replace") as file:
        file.write(text)
        file.flush()
        for step in Reader().steps([Path(file.name)], process_environment()):
            assert isinstance(step.event, Event)
            json.dumps([step.time, step.event.origin.session], ensure_ascii=False, allow_nan=False).encode()


def sql(text):
    try:
        statements = parse_script("a.sql", text).statements
    except UserError:
        return
    assert all(each.text in text and each.text.split("\n")[0] in text.split("\n")[each.line - 1] for each in statements)
