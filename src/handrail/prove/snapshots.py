"""Really lose a file and bring it back, through the installed hooks, in a scratch repository with this policy."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from handrail.hosts.rehearsal import Undelivered
from handrail.model.context import Context
from handrail.model.events import BeforeCall, Call, Origin, SessionStart
from handrail.model.verdicts import Action
from handrail.prove.results import Proof, TrialResult, proof_of
from handrail.prove.stage import Stage
from handrail.repo.git import GitError
from handrail.snapshots.records import Records
from handrail.store.objects import ObjectStore
from handrail.text.wording import printable

SNAPSHOTS = "snapshots"  # which are proven like a guard
_WORK = b"planted by handrail prove\r\n\x00\xff"


def prove_snapshots(stage: Stage, context: Context, host: str) -> Proof:
    if context.policy.snapshots.mode == "off":
        return Proof(SNAPSHOTS, "off", "off", [], host)
    try:
        results = list(_trials(stage, context))
    except (Undelivered, GitError) as error:
        results = [TrialResult("losing a file", True, printable(str(error)))]
    return proof_of(SNAPSHOTS, "on", results, host)


def _trials(stage: Stage, context: Context) -> Iterator[TrialResult]:
    root = stage.scratch_repository()
    named, hidden = Path(root, "named.txt"), Path(root, "hidden.txt")
    variables = {name: value for name, value in context.git().variables.items() if name not in context.agent_markers()}

    def undo(*args: str) -> str:
        argv = (sys.executable, "-P", "-m", "handrail", "undo", *args)
        done = subprocess.run(argv, cwd=root, env=variables, capture_output=True, encoding="utf-8", errors="replace")
        return done.stderr or done.stdout

    def fault(path: Path, said: str) -> str | None:
        return None if path.exists() and path.read_bytes() == _WORK else printable(f"it did not come back: {said}")

    hidden.write_bytes(_WORK)
    stage.play(SessionStart(Origin()), root)
    hidden.unlink()
    named.write_bytes(_WORK)
    verdict = stage.play(BeforeCall(Origin(), Call("", "planted", command=f"rm {named.name}")), root)
    os.unlink(named)
    first = Records(ObjectStore(f"{root}/.git/handrail", context.env), context.env).ids()[-1:]
    if verdict.action is not Action.BLOCK:  # by a rule of the policy's own
        yield TrialResult("a file that a call deletes", True, fault(named, undo()))
    yield TrialResult("a file that a script deletes", True, fault(hidden, undo(*first, hidden.name) if first else ""))
