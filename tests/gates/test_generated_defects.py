import pytest

from support.projects import PYTHON, lay_out

TYPED = {"pyproject.toml": PYTHON["pyproject.toml"] + '[tool.mypy]\nfiles = ["src"]\n'}


def prove(repo, name, run, files=PYTHON):
    lay_out(repo, files, f"[gate.{name}]\nrun = '{run}'\n")
    before = repo.snapshot()
    (proof,) = repo.report("prove", name)["gates"]
    assert repo.snapshot() == before
    return proof


@pytest.mark.parametrize(
    ("name", "run", "defect"),
    [
        ("tests", "pytest -q", "made `None` in src/lib.py"),
        ("lint", "ruff check --select F821", "an undefined name in src/lib.py"),
        pytest.param("types", "mypy", "a wrong type in src/lib.py", marks=pytest.mark.slow),
        ("mine", 'cd src && python -c "import lib; assert lib.size(2) == 4"', "in src/lib.py:6"),
    ],
)
def test_a_gate_without_defects_is_proven_on_generated_ones(repo, name, run, defect):
    proof = prove(repo, name, run, PYTHON | TYPED)
    assert proof["status"] == "proven" and defect in proof["defects"][0]["name"]
    assert repo.report("gate")["gates"][0]["proof"] == "proven"


@pytest.mark.parametrize(
    ("name", "run"),
    [
        ("tests", "python -m compileall -q src"),
        pytest.param("tests", "pytest -q | tail -1", marks=pytest.mark.slow),
        ("lint", "ruff check --select E9"),
        ("lint", "ruff check --exit-zero"),
    ],
)
def test_one_that_stays_green_or_only_parses_cannot_fail(repo, name, run):
    assert prove(repo, name, run)["status"] == "cannot fail"
    assert repo.report("gate")["gates"][0]["proof"] == "cannot fail"


def test_generated_defects_run_without_env_files_and_secrets(repo):
    repo.env |= {"STRIPE_KEY": "x", "SHOP_DB": "x", "MIRROR": "https://me:pw@example.com", "COLOUR": "x"}
    run = "(ls -A; env) >> ~/seen; pytest -q"
    assert prove(repo, "tests", run, PYTHON | {".env.local": "A=1", ".env.example": ""})["status"] == "proven"
    seen = (repo.home / "seen").read_text()
    assert "COLOUR=" in seen and ".env.example" in seen
    assert not any(name in seen for name in ("STRIPE_KEY", "SHOP_DB", "MIRROR", ".env.local"))


def test_code_that_deletes_files_is_given_no_defect(repo):
    source = "import shutil\n\n\ndef clear(path):\n    if path == 'cache':\n        shutil.rmtree(path)\n"
    assert prove(repo, "tests", "true", {"lib.py": source})["status"] == "unproven"


@pytest.mark.slow
def test_typescript_is_given_a_wrong_type(repo, toolchain):
    toolchain("tsc")
    proof = prove(repo, "types", "tsc --noEmit", {"tsconfig.json": "{}", "src/a.ts": "export const a = 1;\n"})
    assert (proof["status"], proof["defects"][0]["name"]) == ("proven", "a wrong type in src/a.ts")
