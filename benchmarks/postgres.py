"""Time `handrail db check` on 200 tables and 100 definer functions, beside starting a server and loading them."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.databases import application, loaded_on

MOST = 5
SCHEMA = application(200, 100)


def floor():
    with loaded_on(None, SCHEMA):
        pass


def check():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "supabase/migrations").mkdir(parents=True)
        Path(folder, "supabase/migrations/1.sql").write_text(SCHEMA)
        Path(folder, "handrail.toml").write_text("[postgres]\ndefault_grants = true\n")
        argv = [sys.executable, "-m", "handrail", "db", "check"]
        done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0 and "isolation, 60 of 300" in done.stderr, done.stdout + done.stderr


times = {floor: [], check: []}
for _ in range(5):
    for work, taken in times.items():
        started = time.perf_counter()
        work()
        taken.append(time.perf_counter() - started)
base, whole = map(statistics.median, times.values())
print(f"{whole:.2f} s, {whole / base:.1f} times the floor of {base:.2f} s; at most {MOST}")
sys.exit(whole > MOST * base)
