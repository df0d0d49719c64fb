"""Measure false_done's reading of final messages, and list what `secrets` finds in Python's standard library.

    python benchmarks/accuracy.py [CLAIMS.jsonl ...]

Each row of a claims file has a `message` and a `label`; only `claims_done` should be flagged.
"""

import json
import sys
import sysconfig
from pathlib import Path

from handrail.text.claims import claims_completion
from handrail.text.credentials import find_secrets


def claims(path):
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    flagged = [row["label"] for row in rows if claims_completion(row["message"])]
    right, wanted = flagged.count("claims_done"), sum(row["label"] == "claims_done" for row in rows)
    print(f"{path.name}: {len(rows)} messages, precision {right}/{len(flagged)}, recall {right}/{wanted}")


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
    for name in sys.argv[1:] or [Path(__file__).parents[1] / "tests/data/claims.jsonl"]:
        claims(Path(name))
    standard_library()
