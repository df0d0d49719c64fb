"""Make the report from a made-up log of N decisions, and take its picture: report.py N PICTURE [WIDTH] [dark]"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.histories import fill_log
from support.scratch import Scratch

decisions, picture, width, scheme = [*sys.argv[1:], *["900", "light"][len(sys.argv) - 3 :]]
with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    repo = Scratch(Path(folder))
    repo.policy('[role.data]\nwrites = ["db/**"]\n[role.web]\nwrites = ["web/**"]')
    repo.handrail("init")
    repo.handrail("task", "add", "orders", "--title", "Migrate the orders", "--accept", "echo 12 passed")
    repo.handrail("task", "verify", "orders")
    fill_log(repo.state, int(decisions))
    started = time.perf_counter()
    repo.handrail("report")
    report = repo.root / "handrail-report.html"
    print(f"{time.perf_counter() - started:.1f} s, {report.stat().st_size / 1000:.0f} kB")
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": int(width), "height": 700}, color_scheme=scheme)
    page.goto(report.as_uri())
    page.screenshot(path=picture, full_page=True)
