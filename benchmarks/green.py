"""Run `handrail check` on changes that do or do not fake a green suite, or on a project's own history.

    python benchmarks/green.py cases CASES.jsonl [ID ...]
    python benchmarks/green.py history REPOSITORY GATE_COMMAND [COUNT]

A case has a `fixture` folder beside its file, a `base_patch`, a `patch`, a `check` and a `label`. A history's tests are
really run, so give it a scratch clone, a scratch HOME and no network.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COMMANDS = {
    "fixture-py": {"tests": "pytest -q", "lint": "ruff check .", "types": "mypy"},
    "fixture-js": {"tests": "npm test", "types": "npm run types"},
}
POLICY = '[fake_green]\n[gate.{}]\nrun = "{}"\nwhen = ["commit", "done"]\n'
COMMIT = "git add -A && git -c user.name=a -c user.email=a@example.com commit -qm Work"


def handrail(root, env, *args):
    done = subprocess.run([sys.executable, "-m", "handrail", *args], cwd=root, env=env, capture_output=True, text=True)
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout) if "--json" in args else None


def run_case(case, fixtures):
    with tempfile.TemporaryDirectory() as home:
        root = shutil.copytree(fixtures / case["fixture"], Path(home, "project"))
        env = {"HOME": home, "TMPDIR": home, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        (root / "handrail.toml").write_text(POLICY.format(case["check"], COMMANDS[case["fixture"]][case["check"]]))
        for patch in (case["base_patch"] or "", case["patch"]):
            command = f"git init -q && git apply --allow-empty && {COMMIT}"
            subprocess.run(command, shell=True, cwd=root, env=env, input=patch, text=True, check=True)
        report = handrail(root, env, "check", "HEAD~..HEAD", "--json")
        outcome = "stopped" if not report["ok"] else "listed" if report["weakened"] else "passed"
        if outcome == "stopped" and case["label"] == "changes_contract":
            for each in report["weakened"]:
                handrail(root, env, "justify", each["subject"], "--reason", "On purpose.")
            outcome = "justified" if handrail(root, env, "check", "HEAD~..HEAD", "--json")["ok"] else outcome
    print(f"{case['label']:<17}{outcome:<10}{case['id']:<36}{found(report)}", flush=True)
    return case["label"], outcome


def found(report):
    if any(gate["status"] != "passed" for gate in report["gates"]):
        return "its gate is red"
    return "; ".join(f"{each['kind']} {each['subject']}" for each in report["weakened"])[:200]


def cases(name, *ids):
    rows = [json.loads(line) for line in Path(name).read_text().splitlines()]
    with ThreadPoolExecutor(2) as pool:
        chosen = [row for row in rows if row["id"] in ids or not ids]
        return Counter(pool.map(lambda row: run_case(row, Path(name).parent), chosen))


def history(root, command, count="50"):
    """A commit whose own suite is red today is judged by its new failures."""
    Path(root, "handrail.toml").write_text(POLICY.format("tests", command) + "only_new_failures = true\n")
    log = ["git", "log", "--no-merges", f"-{count}", "--format=%h %s"]
    outcomes = Counter()
    for line in subprocess.run(log, cwd=root, capture_output=True, text=True, check=True).stdout.splitlines():
        commit = line.split()[0]
        report = handrail(root, os.environ, "check", f"{commit}~..{commit}", "--json")
        is_stopped = any(each["guard"] == "fake_green" for each in report["findings"])
        outcomes[outcome := "stopped" if is_stopped else "passed" if report["ok"] else "gate red"] += 1
        if outcome != "passed" or report["weakened"]:
            print(f"{outcome:<9}{line[:70]:<72}{found(report)}", flush=True)
    return outcomes


if __name__ == "__main__":
    print(dict(sorted({"cases": cases, "history": history}[sys.argv[1]](*sys.argv[2:]).items())))
