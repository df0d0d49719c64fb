"""Time the installed hook against `python -I -c "import json"`, in interleaved runs.

    python benchmarks/hook.py [--runs 200] [--large]

It measures the handrail of the Python that runs it, in a scratch repository with a scratch HOME, and exits 1 on a miss.
"""

import argparse
import json
import os
import platform
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

MAX_RATIO = 2.0
MAX_MEGABYTES = 30
COMMAND = "cd src && CI=1 uv run pytest -q tests/test_cart.py 2>&1 | tail -n 20"
SOURCE = (Path(argparse.__file__).read_text() * 2)[10_000:14_000]

# A child starts with its parent's peak memory, so a small process starts the hook and reports on it.
PEAK_MEMORY = """
import os, sys
pid = os.posix_spawn("/bin/sh", ["sh", "-c", sys.argv[1]], os.environ)
print(os.wait4(pid, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def payloads(root):
    shell = {"tool_name": "Bash", "tool_input": {"command": COMMAND}, "tool_use_id": uuid.uuid4().hex}
    write = {"tool_name": "Write", "tool_input": {"file_path": f"{root}/src/app.py", "content": SOURCE}}
    events = {
        "before a shell call": {"hook_event_name": "PreToolUse", **shell},
        "after a shell call": {"hook_event_name": "PostToolUse", **shell, "tool_response": {"stdout": "24 passed"}},
        "before a 4 kB write": {"hook_event_name": "PreToolUse", **write, "tool_use_id": uuid.uuid4().hex},
    }
    return {name: json.dumps({"session_id": "benchmark", "cwd": str(root), **event}) for name, event in events.items()}


def set_up(scratch, large):
    root = scratch / "project"
    (root / "src").mkdir(parents=True)
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "CLAUDE_PROJECT_DIR": str(root)}
    if large:
        for number in range(50_000):
            path = root / ("contracts" if number < 200 else "src") / str(number // 20) / f"{number}.yaml"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(number))
        (root / "handrail.toml").write_text('[protect]\npaths = [".env", ".env.*", "contracts/**"]\n')
    for argv in (["git", "init"], ["git", "add", "-A"], [sys.executable, "-m", "handrail", "init"]):
        subprocess.run(argv, cwd=root, env=env, check=True, capture_output=True)
    settings = json.loads((root / ".claude/settings.local.json").read_text())
    return root, env, settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--large", action="store_true", help="200 protected files in a repository of 50,000")
    options = parser.parse_args()
    runs = options.runs
    with tempfile.TemporaryDirectory() as scratch:
        root, env, hook = set_up(Path(scratch).resolve(), options.large)

        def run(argv, payload=""):
            started = time.perf_counter()
            done = subprocess.run(argv, input=payload, cwd=root, env=env, capture_output=True, text=True, check=True)
            return time.perf_counter() - started, done.stdout

        start = {"hook_event_name": "SessionStart", "session_id": "benchmark", "cwd": str(root)}
        first = run(["/bin/sh", "-c", hook], json.dumps(start))[0]
        floor = [sys.executable, "-I", "-c", "import json"]
        seconds = {name: [] for name in ("floor", *payloads(root))}
        for _ in range(runs):
            seconds["floor"].append(run(floor)[0])
            for name, payload in payloads(root).items():
                elapsed, output = run(["/bin/sh", "-c", hook], payload)
                assert not output, output
                seconds[name].append(elapsed)
        probe = [sys.executable, "-IS", "-c", PEAK_MEMORY, hook]
        megabytes = {name: int(run(probe, payload)[1]) / 1e6 for name, payload in payloads(root).items()}

    medians = {name: statistics.median(values) for name, values in seconds.items()}
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores, medians of {runs} runs")
    print(f"{shlex.join(['python', *floor[1:]]):<28}{medians['floor'] * 1000:6.1f} ms")
    for name, size in megabytes.items():
        print(f"{name:<28}{medians[name] * 1000:6.1f} ms  {medians[name] / medians['floor']:.2f}x  {size:.1f} MB")
    print(f"{'session start, once':<28}{first * 1000:6.1f} ms")
    return max(medians.values()) > MAX_RATIO * medians["floor"] or max(megabytes.values()) >= MAX_MEGABYTES


if __name__ == "__main__":
    sys.exit(main())
