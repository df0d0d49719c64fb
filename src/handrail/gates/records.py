"""What is known of each gate: the content on which it passed, how long it takes, and whether it is proven."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from handrail.model.events import Edit, FileChange
from handrail.model.record import Json
from handrail.repo.files import read_json, read_text, write_atomically
from handrail.repo.project import Project
from handrail.shell.entrypoints import entrypoint, makefile_in
from handrail.shell.walk import read_script
from handrail.store import make_state_dir

FORMAT = 1
PROVEN, CANNOT_FAIL, UNPROVEN, STALE, BROKEN = "proven", "cannot fail", "unproven", "stale", "broken"
WORST_FIRST = (BROKEN, CANNOT_FAIL, STALE, UNPROVEN, PROVEN)
_RESULTS_KEPT = 400


def digest(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def scripts_of(gate: Json, top: Path) -> list[str]:
    """The project's files that a gate's command starts. They are as much its definition as the command is."""
    paths = []
    for entry in filter(None, map(entrypoint, read_script(gate["run"], str(top)).commands)):
        path = {"script": entry.path, "package": f"{entry.folder}/package.json"}.get(entry.kind)
        paths.append(os.path.relpath(path or entry.file or makefile_in(entry.folder) or top, top))
    return [path for path in paths if not path.startswith("..")]


def definition(gate: Json, top: Path) -> str:
    """Changes when a proof no longer speaks for the gate."""
    texts = [
        read_json(str(top / path)).get("scripts") if path.endswith("package.json") else read_text(str(top / path))
        for path in scripts_of(gate, top)
        if not {".venv", "venv", "node_modules"} & set(Path(path).parts)
    ]
    return digest(gate["run"], [pattern["text"] for pattern in gate["inputs"]], gate["cache"], texts)


def replaced(defect: Json, text: str | None) -> str | None:
    """A file's text with a `replace` defect planted, or None if it does not apply."""
    return FileChange("", edits=(Edit(defect["replace"], defect["with"], everywhere=True),)).result(text)


class Records:
    """Losing any of these costs only time, so a store that cannot be written is no error here."""

    def __init__(self, project: Project, name: str) -> None:
        self._state_dir = project.state_dir
        self._runs, self._proof = (
            os.path.join(project.state_dir, kind, f"{name}.json") for kind in ("gates", "proofs")
        )

    def passed_at(self, key: str) -> float | None:
        """0 if it failed, and None if it has not run on that content."""
        passed: float | None = read_json(self._runs).get("results", {}).get(key)
        return passed

    def expected_seconds(self, gate: Json) -> float:
        runs = read_json(self._runs)
        return float(runs.get("seconds", 0)) if runs.get("run") == digest(gate["run"]) else 0

    def note_run(self, gate: Json, seconds: float, keys: Sequence[str] = (), *, passed: bool = False) -> None:
        known = [item for item in read_json(self._runs).get("results", {}).items() if item[0] not in keys]
        kept = [*known, *((key, time.time() if passed else 0) for key in keys)][-_RESULTS_KEPT:]
        # A run that failed or was cut short shows only that a whole one takes at least as long.
        seconds = seconds if passed else max(seconds, self.expected_seconds(gate))
        with suppress(OSError):
            self._write(self._runs, {"run": digest(gate["run"]), "seconds": seconds, "results": dict(kept)})

    def note_proof(self, gate: Json, proven_as: str, defect: Json, status: str) -> None:
        proof = read_json(self._proof)
        current = {digest(each) for each in gate["defect"]}
        known = proof.get("defects", {}) if proof.get("definition") == proven_as else {}
        known = {key: value for key, value in known.items() if key in current}
        known[digest(defect)] = {"name": defect["name"], "status": status, "time": time.time()}
        self._write(self._proof, {"definition": proven_as, "defects": known})

    def proven_at(self) -> float | None:
        return max((each["time"] for each in read_json(self._proof).get("defects", {}).values()), default=None)

    def standing(self, gate: Json, top: Path) -> str:
        """What the last `handrail prove` found, as far as that still holds."""
        proof = read_json(self._proof)
        if not (gate["defect"] and proof):
            return UNPROVEN
        if proof.get("definition") != definition(gate, top):
            return STALE
        statuses = set()
        for defect in gate["defect"]:
            applies = not defect["replace"] or replaced(defect, read_text(str(top / defect["file"]))) is not None
            statuses.add(proof["defects"].get(digest(defect), {}).get("status", STALE) if applies else STALE)
        return min(statuses, key=WORST_FIRST.index)

    def _write(self, path: str, record: Json) -> None:
        make_state_dir(self._state_dir)
        make_state_dir(os.path.dirname(path))
        write_atomically(path, json.dumps({"format": FORMAT, **record}))
