"""Time and memory of `handrail replay` on transcripts of 50 and 500 MB."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.nights import write_transcript

with tempfile.TemporaryDirectory() as folder:
    for megabytes in (50, 500):
        write_transcript(path := Path(folder, "night.jsonl"), megabytes * 10**6)
        argv, started = [sys.executable, "-m", "handrail", "replay", path], time.perf_counter()
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(argv, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
            usage = os.wait4(process.pid, 0)[2]
            output.seek(-100, os.SEEK_END)
            examined = output.read().decode().splitlines()[-1]
        print(f"{megabytes} MB: {time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1000:.0f} MB. {examined}")
