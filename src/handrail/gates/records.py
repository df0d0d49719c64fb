"""What is known of each gate: the content on which it passed, how long it takes, and whether it is proven."""

import os
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from handrail.model.codec import to_json
from handrail.model.context import Context, Environment
from handrail.model.events import Edit, FileChange
from handrail.model.record import EMPTY, Record
from handrail.model.settings import Defect, Gate
from handrail.model.views import latest
from handrail.repo.files import read_json, read_text
from handrail.shell.entrypoints import entrypoint, makefile_in
from handrail.shell.walk import read_script
from handrail.store.documents import LOCK_SECONDS, Document

PROVEN, CANNOT_FAIL, UNPROVEN, STALE, BROKEN = "proven", "cannot fail", "unproven", "stale", "broken"
WORST_FIRST = (BROKEN, CANNOT_FAIL, STALE, UNPROVEN, PROVEN)
_RESULTS_KEPT = 400


class _Runs(Record):
    run: str = ""  # a digest of the command that took so many `seconds`
    seconds: float = 0
    results: dict[str, float] = EMPTY  # when it passed on each content, or 0 if it failed


class _Proven(Record):
    name: str
    status: str
    time: float

    def validate(self) -> None:
        if self.status not in WORST_FIRST:
            raise ValueError(f"{self.status!r} is no status")


class _Proof(Record):
    definition: str
    defects: dict[str, _Proven]


def digest(*parts: object) -> str:
    return sha256(to_json(parts, sort_keys=True).encode()).hexdigest()[:32]


def scripts_of(gate: Gate, top: Path, env: Environment) -> list[str]:
    """The project's files that a gate's command starts. They are as much its definition as the command is."""
    paths = []
    for entry in filter(None, map(entrypoint, read_script(gate.run, str(top), env).commands)):
        path = {"script": entry.path, "package": f"{entry.folder}/package.json"}.get(entry.kind)
        paths.append(os.path.relpath(path or entry.file or makefile_in(entry.folder) or top, top))
    return [path for path in paths if not path.startswith("..")]


def replaced(defect: Defect, text: str | None) -> str | None:
    """A file's text with a `replace` defect planted, or None if it does not apply."""
    return FileChange("", edits=(Edit(defect.replace_ or "", defect.with_ or "", everywhere=True),)).result(text)


class GateRecords:
    """As they speak for the context's worktree."""

    def __init__(self, context: Context, gate: Gate) -> None:
        self._context, self._gate, self._top = context, gate, Path(context.top)
        folder, env = context.project.state_dir, context.env
        self._runs = Document(folder, f"gates/{gate.name}.json", _Runs, env, disposable=True)
        self._proof = Document(folder, f"proofs/{gate.name}.json", _Proof, env)

    def passed_at(self, key: str) -> float | None:
        """0 if it failed, and None if it has not run on that content."""
        return (self._runs.read() or _Runs()).results.get(key)

    def expected_seconds(self) -> float:
        runs = self._runs.read() or _Runs()
        return runs.seconds if runs.run == digest(self._gate.run) else 0

    def note_run(self, seconds: float, keys: Sequence[str] = (), *, passed: bool = False) -> None:
        # A run that failed or was cut short shows only that a whole one takes at least as long.
        seconds = seconds if passed else max(seconds, self.expected_seconds())

        def change(runs: _Runs | None) -> _Runs:
            results = {key: when for key, when in (runs or _Runs()).results.items() if key not in keys}
            results |= dict.fromkeys(keys, self._context.now() if passed else 0)
            return _Runs(digest(self._gate.run), seconds, latest(results, _RESULTS_KEPT))

        with suppress(OSError):  # losing it costs only time
            self._runs.update(change, LOCK_SECONDS)

    def definition(self) -> str:
        """Changes when a proof no longer speaks for the gate."""
        gate, top = self._gate, self._top
        texts = [
            read_json(str(top / path)).get("scripts") if path.endswith("package.json") else read_text(str(top / path))
            for path in scripts_of(gate, top, self._context.env)
            if not {".venv", "venv", "node_modules"} & set(Path(path).parts)
        ]
        return digest(gate.run, [pattern.text for pattern in gate.inputs], gate.cache, texts)

    def note_proof(self, definition: str, defect: Defect, status: str) -> None:
        def change(proof: _Proof | None) -> _Proof:
            known = proof.defects if proof and proof.definition == definition else {}
            current = {key: known[key] for key in map(_key_of, self._gate.defect) if key in known}
            return _Proof(definition, current | {_key_of(defect): _Proven(defect.name, status, self._context.now())})

        self._proof.update(change)

    def proven_at(self) -> float | None:
        proof = self._proof.read()
        return max((each.time for each in proof.defects.values()), default=None) if proof else None

    def standing(self) -> str:
        """What the last `handrail prove` found, as far as that still holds."""
        proof = self._proof.read()
        if not (self._gate.defect and proof):
            return UNPROVEN
        if proof.definition != self.definition():
            return STALE
        statuses = set()
        for defect in self._gate.defect:
            applies = not defect.replace_ or replaced(defect, read_text(f"{self._top}/{defect.file}")) is not None
            proven = proof.defects.get(_key_of(defect))
            statuses.add(proven.status if proven and applies else STALE)
        return min(statuses, key=WORST_FIRST.index)


def _key_of(defect: Defect) -> str:
    if not defect.migrations:
        return digest(defect)
    # Format 1 keyed the defect that handrail supplies with these keys empty.
    return digest(dict.fromkeys("file replace with_ create delete patch run".split()) | vars(defect))
