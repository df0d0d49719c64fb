"""Time and memory of `handrail replay` on transcripts of 50 and 500 MB.

Ten small runs go side by side with one large run, so that a machine whose speed drifts slows both alike.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.histories import write_transcript

RUNS = {50: 10, 500: 1}  # by megabytes


def replay(path):
    argv, started = [sys.executable, "-m", "handrail", "replay", path], time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(argv, cwd=path.parent, stdout=output, stderr=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        output.seek(-100, os.SEEK_END)
        return time.perf_counter() - started, usage.ru_maxrss / 1000, output.read().decode().splitlines()[-1]


def measure(path, megabytes):
    seconds, memory, examined = zip(*(replay(path) for _ in range(RUNS[megabytes])), strict=True)
    mean = statistics.mean(seconds)
    spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
    print(f"{megabytes} MB: {mean:.1f} s ({spread}), {max(memory):.0f} MB. {examined[0]}")
    return mean


with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
    paths = [Path(folder, f"{megabytes}.jsonl") for megabytes in RUNS]
    for path, megabytes in zip(paths, RUNS, strict=True):
        write_transcript(path, megabytes * 10**6)
    small, large = pool.map(measure, paths, RUNS)
print(f"Ten times the input takes {large / small:.1f} times as long.")
