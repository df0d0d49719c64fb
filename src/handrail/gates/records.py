"""What is known of each gate: the content on which it passed, how long it takes, and whether it is proven."""

import os
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from handrail.gates.results import GateRun
from handrail.gates.tree import Tree, selects
from handrail.model.codec import to_json
from handrail.model.context import Context, Environment
from handrail.model.events import Edit, FileChange
from handrail.model.record import EMPTY, Record
from handrail.model.settings import Defect, Gate
from handrail.model.views import latest
from handrail.repo.files import read_json, read_text, remove_file
from handrail.shell.entrypoints import entrypoint, makefile_in
from handrail.shell.walk import read_script
from handrail.store.documents import LOCK_SECONDS, Document
from handrail.text.wording import shortened

PROVEN, CANNOT_FAIL, UNPROVEN, STALE, BROKEN = "proven", "cannot fail", "unproven", "stale", "broken"
WORST_FIRST = (BROKEN, CANNOT_FAIL, STALE, UNPROVEN, PROVEN)
NOT_CHECKED = (
    '"done" is not checked: no gate runs the tests at the end of a turn.'
    " `handrail init --detect` looks for the project's checks; or add a [gate.NAME] to handrail.toml."
)
_RESULTS_KEPT, _RUNS_KEPT = 400, 100
GENERATED = Defect("generated defects")  # stands for them all in the proof of a gate that has none of its own


class _Runs(Record):
    run: str = ""  # a digest of the command that took so many `seconds`
    seconds: float = 0
    results: dict[str, float] = EMPTY  # when it passed on each content, or 0 if it failed
    blamed: tuple[str, ...] = ()  # the failures that an agent caused, which are never old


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


def inputs_of(gate: Gate, tree: Tree) -> tuple[list[str], list[str]]:
    """The files that a gate depends on, and those of its patterns that match none."""
    if not gate.inputs:
        return list(tree.entries), []
    selected, empty = tree.select(gate.inputs)
    return [*selected, *(path for path in scripts_of(gate, tree.top, tree.context.env) if path in tree.entries)], empty


def is_touched(gate: Gate, tree: Tree, changed: Sequence[str]) -> bool:
    scripts = scripts_of(gate, tree.top, tree.context.env)
    return any(not gate.inputs or path in scripts or selects(gate.inputs, path) for path in changed)


def key_of(gate: Gate, tree: Tree, inputs: list[str] | None = None) -> str:
    """Of a run's result. Keys that format 1 lacked count only where they are set."""
    unset = {key for key in ("only_new_failures", "isolated") if not getattr(gate, key)}
    table = {key: value for key, value in vars(gate).items() if key not in ("defect", "kind", *unset)}
    if gate.runs_in_copy:
        table = {**table, "when": (), "branches": (), "workspace": tree.context.policy.workspace}
    return digest(table, tree.digest(inputs_of(gate, tree)[0] if inputs is None else inputs))


def standing(gate: Gate, tree: Tree) -> str:
    """What is known of a gate without running it."""
    records, key = GateRecords(tree.context, gate), key_of(gate, tree)
    run = records.run_on(key) or records.last_run()
    when = f", needed before {' and '.join(gate.when)}" if gate.when else ""
    state = "has passed on this content" if gate.cache and records.passed_at(key) else "has not passed on this content"
    if run and run.failures and not records.passed_at(key):
        state += f"; failing when it last ran: {', '.join(shortened(run.failures, 10))}"
    return f"{gate.name} (`{gate.run}`{when}): {state}; its proof: {records.standing()}"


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

    def note_run(
        self, seconds: float, keys: Sequence[str] = (), *, passed: bool = False, is_whole: bool = False
    ) -> None:
        # A run that failed or was cut short shows only that a whole one takes at least as long.
        seconds = seconds if passed or is_whole else max(seconds, self.expected_seconds())

        def change(runs: _Runs | None) -> _Runs:
            results = {key: when for key, when in (runs or _Runs()).results.items() if key not in keys}
            results |= dict.fromkeys(keys, self._context.now() if passed else 0)
            return _Runs(digest(self._gate.run), seconds, latest(results, _RESULTS_KEPT), (runs or _Runs()).blamed)

        with suppress(OSError):  # losing it costs only time
            self._runs.update(change, LOCK_SECONDS)

    def blamed(self) -> set[str]:
        return set((self._runs.read() or _Runs()).blamed)

    def note_blame(self, names: list[str]) -> None:
        if set(names) != self.blamed():
            with suppress(OSError):
                self._runs.update(lambda runs: (runs or _Runs()).replace(blamed=tuple(names)), LOCK_SECONDS)

    def run_on(self, key: str) -> GateRun | None:
        return self._run_document(key).read()

    def last_run(self) -> GateRun | None:
        """On whatever the worktree or a commit held."""
        keys = (key.partition(" ")[0] for key in reversed((self._runs.read() or _Runs()).results))
        return next(map(self.run_on, keys), None)

    def keep_run(self, key: str, run: GateRun) -> None:
        """Not one that the machine rather than the content may have spoilt."""
        if run.status is None or run.could_not_start:
            return
        with suppress(OSError):
            (document := self._run_document(key)).write(run, durable=False)
            for path in sorted(Path(document.path).parent.iterdir(), key=os.path.getmtime)[:-_RUNS_KEPT]:
                remove_file(str(path))

    def _run_document(self, key: str) -> Document[GateRun]:
        return Document(
            self._context.project.state_dir, f"runs/{key}.json", GateRun, self._context.env, disposable=True
        )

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
            current = {key: known[key] for key in map(_key_of, self._gate.defect or [GENERATED]) if key in known}
            return _Proof(definition, current | {_key_of(defect): _Proven(defect.name, status, self._context.now())})

        self._proof.update(change)

    def proven_at(self) -> float | None:
        proof = self._proof.read()
        return max((each.time for each in proof.defects.values()), default=None) if proof else None

    def standing(self) -> str:
        """What the last `handrail prove` found, as far as that still holds."""
        proof = self._proof.read()
        if not proof or not (self._gate.defect or _key_of(GENERATED) in proof.defects):
            return UNPROVEN
        if proof.definition != self.definition():
            return STALE
        statuses = set()
        for defect in self._gate.defect or [GENERATED]:
            applies = not defect.replace_ or replaced(defect, read_text(f"{self._top}/{defect.file}")) is not None
            proven = proof.defects.get(_key_of(defect))
            statuses.add(proven.status if proven and applies else STALE)
        return min(statuses, key=WORST_FIRST.index)


def _key_of(defect: Defect) -> str:
    if not defect.migrations:
        return digest(defect)
    # Format 1 keyed the defect that handrail supplies with these keys empty.
    return digest(dict.fromkeys("file replace with_ create delete patch run".split()) | vars(defect))
