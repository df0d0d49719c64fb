"""Time a gate at the commit with 200 MB of dependencies, and what `fake_green` adds to a claim.

It needs pnpm on the PATH and a package registry, works in scratch repositories, and exits 1 on a miss.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

PACKAGES = (
    "vitest@3.2.4 typescript@5.8.3 jest@29.7.0 eslint@9.30.0 date-fns@4.1.0 rxjs@7.8.2 three@0.178.0 aws-sdk@2.1692.0"
)
TEST = """import { test, expect } from "vitest";
import { size } from "./lib";
test("size", () => expect(size(3)).toBe(6));
"""
RUNS = 7


class Project:
    def __init__(self, home, files):
        self.root = home / "project"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home)}
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.run("git init -b main && git config user.name a && git config user.email a@example.com")

    def run(self, command, stdin="", env=None):
        started = time.perf_counter()
        done = subprocess.run(
            command, shell=True, input=stdin, cwd=self.root, env=env or self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return time.perf_counter() - started

    def handrail(self, arguments, stdin=""):
        return self.run(f"{shlex.quote(sys.executable)} -m handrail {arguments}", stdin)


def at_the_commit(home):
    package = json.dumps({"type": "module", "scripts": {"test": "vitest run"}})
    source = "export function size(a: number) {\n  return a * 2;\n}\n"
    project = Project(
        home, {".gitignore": "node_modules/\n", "package.json": package, "lib.ts": source, "lib.test.ts": TEST}
    )
    project.run(f"pnpm add --ignore-scripts --store-dir {home}/store {PACKAGES}", env=os.environ)
    sizes = [
        path.stat().st_size
        for path in (project.root / "node_modules").rglob("*")
        if not path.is_symlink() and path.is_file()
    ]
    project.run("git add -A && git commit -m Start")
    project.handrail("init --detect")
    own, gated = [], []
    for number in range(RUNS):
        project.run(f"echo '// {number}' >> lib.ts")
        own.append(project.run("pnpm test"))
        gated.append(project.run("CLAUDECODE=1 git commit -am Work 2>&1"))
    log = subprocess.run(
        [sys.executable, "-m", "handrail", "log"], cwd=project.root, env=project.env, capture_output=True
    )
    assert log.stdout.count(b"tests passed in") == RUNS
    own, gated = statistics.median(own), statistics.median(gated)
    print(f"{sum(sizes) / 1e6:.0f} MB in {len(sizes):,} files: the tests take {own:.2f} s and the commit {gated:.2f} s")
    print(f"at most {1.3 * own + 1:.2f} s")
    return gated <= 1.3 * own + 1


def at_a_claim(home):
    """Fifty files of twenty tests, each of which takes 2 ms. The guard is switched on and off by turns."""
    test = "def test_{0}():\n    time.sleep(0.002)\n    assert size({0}) == {0} * 2\n\n\n"
    text = "import time\nfrom lib import size\n\n\n" + "".join(map(test.format, range(20)))
    files = {"lib.py": "def size(a):\n    return a * 2\n", "conftest.py": "", ".gitignore": "handrail.toml\n"}
    project = Project(home, files | {f"tests/test_{number}.py": text for number in range(50)})
    project.env["PATH"] = f"{Path(sys.executable).parent}:{project.env['PATH']}"
    project.run("git add -A && git commit -m Start")
    changes = {
        "source alone": "echo '# {0}' >> lib.py",
        "a test added": "printf 'def test_more_{0}():\\n    assert size(1) == 2\\n' >> tests/test_{0}.py",
        "a test changed": "sed -i.bak 's/== 3 . 2/== 6/' tests/test_{0}.py && rm tests/*.bak",
    }
    gate = '[gate.tests]\nrun = "pytest -q"\nwhen = "done"\nonly_new_failures = true\nisolated = true\n'
    seconds = defaultdict(list)
    for number, (name, mode, _) in enumerate(product(changes, ("off", "block"), range(RUNS))):
        (project.root / "handrail.toml").write_text(f"{gate}[fake_green]\nmode = '{mode}'\n")
        event = {"session_id": str(number), "cwd": str(project.root), "last_assistant_message": "Done."}
        project.handrail("hook", json.dumps(event | {"hook_event_name": "SessionStart"}))
        project.run(changes[name].format(number))
        seconds[name, mode].append(project.handrail("hook", json.dumps(event | {"hook_event_name": "Stop"})))
    full = statistics.median(project.run("pytest -q") for _ in range(RUNS))
    added = {
        name: statistics.median(seconds[name, "block"]) - statistics.median(seconds[name, "off"]) for name in changes
    }
    print(
        f"a full run takes {full:.2f} s; fake_green adds:", *(f"{name} {each:.2f} s;" for name, each in added.items())
    )
    return max(added.values()) < full


if __name__ == "__main__":
    met = []
    for benchmark in (at_the_commit, at_a_claim):
        with tempfile.TemporaryDirectory() as folder:
            met.append(benchmark(Path(folder).resolve()))
    sys.exit(not all(met))
