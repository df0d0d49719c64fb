"""Try the checks that were found in a project, and make gates of those that work."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import tomlkit

from handrail.gates.catalogue import checks_in
from handrail.gates.dependencies import installed_folders
from handrail.gates.detection import Candidate, Found, find_checks
from handrail.gates.layout import language_of
from handrail.gates.proofs import GateProof
from handrail.gates.records import GENERATED, PROVEN, GateRecords
from handrail.gates.results import GateRun
from handrail.gates.runner import QUICK_SECONDS
from handrail.gates.runs import Runs, run_gate
from handrail.gates.tree import Tree
from handrail.gates.workspace import SetupFailed
from handrail.model.checks import TESTS
from handrail.model.context import Context
from handrail.model.verdicts import WHOLE
from handrail.policy.compiler import compile_policy
from handrail.policy.reading import parse
from handrail.postgres.discovery import find_migrations, has_policies
from handrail.prove.gates import GateTrial
from handrail.repo.project import CLUTTER
from handrail.text.env_files import is_env_file

_BUILT = re.compile(r"\.(py|pyi|so|dylib|node|[cm]?[jt]s|go|rs)$|(^|/)(dist|lib|generated|gen|__generated__)/$")
_MAY_HOLD_SECRETS = re.compile(r"(?i)setting|config|secret|local|credential|env|key|(^|/)\.")
_WORTH_TIMING_AGAIN = 120  # seconds, for a first run that also filled the caches


@dataclass(frozen=True)
class Attempt:
    run: str
    proof: GateProof
    clean: GateRun | None = None
    policy: str = ""  # its text with this gate; empty if the command cannot serve as one


def missing_checks(context: Context) -> list[Found]:
    """Those of a kind that the policy has no gate for."""
    tree, gates = Tree(context), context.policy.gate
    kinds = {
        kind for gate in gates.values() for kind in (gate.kind, *(check.kind for check, _ in checks_in(gate.run, tree)))
    }
    checks = (*find_checks(tree), *_database_check(context))
    return [found for found in checks if found.kind not in kinds and found.name not in gates]


def _database_check(context: Context) -> Iterator[Found]:
    """If it has findings today, the gate is on those that are new."""
    top, run = Path(context.top), "handrail db check"
    if any("db check" in gate.run for gate in context.policy.gate.values()) or not find_spec("psycopg"):
        return
    if (folder := find_migrations(top)) and has_policies(top, folder) and not context.policy.postgres:
        runs = [run, *(f"{run} --base {shlex.quote(branch)}" for branch in [_default_branch(context)] if branch)]
        inputs = f"/{os.path.dirname(folder) if 'supabase' in folder else folder}/**"
        yield Found("db", [Candidate("db", each, folder, frozenset()) for each in runs], (inputs,))


def adopt(found: Found, context: Context, policy: str, progress: Callable[[str], None]) -> Attempt:
    """The first command that is proven. Failing that, the first that runs, or else the first of all."""
    attempts = []
    for attempt in _attempts(found, context, policy, progress):
        attempts.append(attempt)
        if attempt.proof.status == PROVEN:
            break
    best = max(attempts, key=lambda each: (each.proof.status == PROVEN, bool(each.policy)))
    if best.policy and best.clean:
        context = _under(best.policy, context)
        records = GateRecords(context, gate := context.policy.gate[found.name])
        records.note_proof(records.definition(), next(iter(gate.defect), GENERATED), best.proof.status)
        records.note_run(best.clean.seconds, is_whole=True)
    return best


def _attempts(found: Found, context: Context, policy: str, progress: Callable[[str], None]) -> Iterator[Attempt]:
    for candidate in found.candidates:

        def show(step: str, run: str = candidate.run) -> None:
            progress(f"`{run}` {step}")

        try:
            yield _attempt(found, candidate.run, context, policy, show)
        except SetupFailed as error:
            yield Attempt(candidate.run, GateProof(found.name, "broken", str(error), error.run.excerpt))


def _attempt(found: Found, run: str, context: Context, policy: str, progress: Callable[[str], None]) -> Attempt:
    with Runs(context) as runs:

        def begin(text: str) -> GateTrial:
            trying = _under(_plus(text, _gate_table(found, run, "")), context)
            return GateTrial(trying.policy.gate[found.name], Tree(trying), runs, progress)

        trial = begin(policy)
        built = _built_files(Tree(context)) if trial.clean.failures and "workspace" not in parse(policy, "") else []
        if built and not trial.clean.could_not_start:
            table = f"[workspace]\ncopy = {tomlkit.item(built).as_string()}  # ignored files that the gates need\n"
            with_them = begin(_plus(policy, table))
            if _badness(with_them.clean) < _badness(trial.clean):
                trial, policy = with_them, _plus(policy, table)
        clean, rewritten = (
            trial.clean,
            list(filter(language_of, trial.place.git("diff", "--name-only", "-z").split("\0"))),
        )
        if rewritten:
            return Attempt(run, GateProof(found.name, "broken", f"it rewrites {rewritten[0]}"))
        proof = trial.prove(trial.gate.defect)
        # Tests that are red as a whole may be so only for lack of an env file, and would refute true claims for ever.
        may_be_mended = found.kind == TESTS and not any(map(is_env_file, trial.tree.ignored))
        if clean.fault or (clean.failures == [WHOLE] and not may_be_mended):
            return Attempt(run, proof)
        if proof.status == PROVEN and QUICK_SECONDS < clean.seconds < _WORTH_TIMING_AGAIN:
            progress("once more, for its time")
            clean = run_gate(trial.gate, runs.place(trial.tree, isolated=True), trial.gate.timeout)[0]
    guards_commits = proof.status == PROVEN and clean.seconds <= QUICK_SECONDS
    return Attempt(
        run,
        proof,
        clean,
        _plus(policy, _gate_table(found, run, _default_branch(context) if guards_commits else "")),
    )


def _gate_table(found: Found, run: str, branch: str) -> str:
    inputs = f"inputs = {tomlkit.item(list(found.inputs)).as_string()}\n" if found.inputs else ""
    when = (
        f'when = ["done", "commit"]\nbranches = [{tomlkit.item(branch).as_string()}]' if branch else 'when = ["done"]'
    )
    return (
        f"[gate.{found.name}]\nrun = {tomlkit.item(run).as_string()}\n{inputs}{when}\n"
        "only_new_failures = true  # what failed before the session is reported, and does not block\n"
        "isolated = true  # it runs in a copy, without env files and secret variables\n"
    )


def _plus(policy: str, table: str) -> str:
    """At its end, so that no byte of the user's moves."""
    addition = f"\n{table}" if policy.endswith("\n") or not policy else f"\n\n{table}"
    return policy + (addition.replace("\n", "\r\n") if "\r\n" in policy else addition)


def _under(policy: str, context: Context) -> Context:
    return context.replace(policy=compile_policy(policy, context.project.policy_file, context.project)[1])


def _badness(run: GateRun) -> tuple[bool, int]:
    return bool(run.fault), len(run.failures)


def _built_files(tree: Tree) -> list[str]:
    """Ignored code that a build has made, such as a version file or a compiled extension."""
    carried = {*CLUTTER, *map(os.path.basename, installed_folders(tree))}
    names = (name for name in tree.ignored if carried.isdisjoint(name.split("/")) and not re.search(r"[*?\[\\]", name))
    return [f"/{name}" for name in names if _BUILT.search(name) and not _MAY_HOLD_SECRETS.search(name)][:20]


def _default_branch(context: Context) -> str:
    """Empty outside git."""
    git = context.git()
    remote = git.line("symbolic-ref", "--short", "refs/remotes/origin/HEAD").partition("/")[2]
    usual = (name for name in ("main", "master", "trunk") if git.commit(f"refs/heads/{name}"))
    return (remote or next(usual, "") or git.line("branch", "--show-current")) if context.project.git_dir else ""
