"""Measure how final messages and the agent's own runs are read, and list what `secrets` finds in the standard library.

    python benchmarks/accuracy.py [CASES.jsonl ...]

A row about a message has `message` and `label`, and only `claims_done` is a claim. A row about a run has `command`,
`output_tail`, `tool_reported_error`, `exit_status_survives` and `truth`. Its command is parsed, and never run.
"""

import json
import sys
import sysconfig
from collections import Counter
from pathlib import Path

from handrail.model.events import Outcome
from handrail.service.context import process_environment
from handrail.shell.checks import may_check
from handrail.shell.own_runs import own_runs
from handrail.shell.walk import read_script
from handrail.text.credentials import find_secrets
from handrail.text.messages import Message


def claims(rows):
    wanted = sum(row["label"] == "claims_done" for row in rows)
    for reading in ("says_all_is_done", "is_claim"):
        flagged = Counter(row["label"] for row in rows if getattr(Message(row["message"]), reading))
        print(f"  {reading}: {flagged.pop('claims_done', 0)} of {wanted} claims; also {dict(flagged) or 'nothing'}")


def runs(rows):
    red, total = Counter(), Counter()
    for row in rows:
        line, output = row["command"], row["output_tail"]
        outcome = Outcome(not row["tool_reported_error"], output, output.startswith("Command running in background"))
        commands = read_script(line, "/project", process_environment()).commands if may_check(line) else ()
        group = f"{row['truth']}, exit status {'kept' if row['exit_status_survives'] else 'lost'}"
        total[group] += 1
        red[group] += any(run.status == "failed" for run in own_runs(commands, outcome, "/project", 1))
    for group in sorted(total):
        print(f"  {group}: {red[group]} of {total[group]} read as red")


def standard_library():
    root = Path(sysconfig.get_path("stdlib"))
    files = [
        path for path in root.rglob("*") if path.is_file() and not {"site-packages", "__pycache__"} & {*path.parts}
    ]
    print(f"standard library: {len(files)} files")
    for path in sorted(files):
        for secret in find_secrets(path.read_text(encoding="utf-8", errors="replace")):
            print(f"  {path.relative_to(root)}: {secret.kind}")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        rows = [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]
        print(f"{Path(name).name}: {len(rows)} rows")
        claims(rows) if "message" in rows[0] else runs(rows)
    if not sys.argv[1:]:
        standard_library()
