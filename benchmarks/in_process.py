"""Time a decision in process. Each line of FILE is JSON with a `command`, which is judged and never run."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from handrail import Judge
from support.scratch import DATA, Scratch

lines = Path(*sys.argv[1:] or [DATA / "shell-writes.jsonl"]).read_text(encoding="utf-8").splitlines()
with tempfile.TemporaryDirectory() as folder:
    repo = Scratch(Path(folder))
    commands = [json.loads(line)["command"].replace("/home/dev/project", ".") for line in lines]
    judge = Judge(repo.root)
    payloads = [repo.payload("PreToolUse.bash_ok", tool_input={"command": command}) for command in commands]
    for name, decide, inputs in (("command", judge.command, commands), ("event", judge.event, payloads)):
        times, errors, stopped = [], 0, 0
        for each in inputs:
            started = time.perf_counter()
            decision = decide(each)
            times.append((time.perf_counter() - started) * 1000)
            errors, stopped = errors + bool(decision.notices), stopped + (not decision.allowed)
        median, last = statistics.median(times), statistics.quantiles(times, n=100)[-1]
        print(f"Judge.{name}: median {median:.2f} ms, 99% {last:.1f} ms; {stopped} stopped, {errors} errors")
