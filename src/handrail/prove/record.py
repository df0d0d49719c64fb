"""When each guard and database check was last proven. Gates keep records of their own."""

import json
import os
import time
from contextlib import suppress

from handrail.gates.records import STALE, UNPROVEN, digest
from handrail.model.record import Json
from handrail.repo.files import read_json, write_atomically
from handrail.repo.project import Project
from handrail.store import make_state_dir

_FILE = "guard-proofs.json"


def note_proofs(project: Project, policy: Json, statuses: dict[str, str]) -> None:
    fresh = {name: {"status": each, "time": time.time(), "of": _of(name, policy)} for name, each in statuses.items()}
    with suppress(OSError):  # the proof itself stands
        make_state_dir(project.state_dir)
        record = {"format": 1, "proofs": _read(project) | fresh}
        write_atomically(os.path.join(project.state_dir, _FILE), json.dumps(record))


def last_proof(project: Project, policy: Json, name: str) -> tuple[str, float | None]:
    if not (proof := _read(project).get(name)):
        return UNPROVEN, None
    return proof["status"] if proof["of"] == _of(name, policy) else STALE, proof["time"]


def _of(name: str, policy: Json) -> str:
    table, _, key = name.partition(".")
    return digest(policy["rule"].get(key) if table == "rule" else policy.get("postgres" if table == "db" else table))


def _read(project: Project) -> Json:
    proofs: Json = read_json(os.path.join(project.state_dir, _FILE)).get("proofs", {})
    return proofs
