"""Time `handrail db check` on 80 tables and 141 policies, beside starting a server and loading them."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from handrail.postgres.server import connect, empty_database
from handrail.service.context import process_environment
from support.databases import large_schema

PRESET = Path(__file__).parents[1] / "src/handrail/postgres/supabase.sql"


def floor(schema):
    with empty_database(None, process_environment()) as dsn, connect(dsn) as connection:
        connection.execute(PRESET.read_text() + schema)


def check(schema):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "schema.sql").write_text(schema)
        Path(folder, "handrail.toml").write_text('[postgres]\nmigrations = "schema.sql"\npreset = "supabase"\n')
        done = subprocess.run([sys.executable, "-m", "handrail", "db", "check"], cwd=folder, capture_output=True)
        assert done.returncode == ("grant" not in schema), done.stderr


for granted in (False, True):
    times = {floor: [], check: []}
    for _ in range(5):
        for work, taken in times.items():
            started = time.perf_counter()
            work(large_schema(granted=granted))
            taken.append(time.perf_counter() - started)
    base, whole = map(statistics.median, times.values())
    print(
        f"{'with' if granted else 'without'} grants: {whole:.2f} s, {whole / base:.1f} times the floor of {base:.2f} s"
    )
