import json
import os
import shutil
import signal
import sys
import sysconfig

import pytest

from support.scratch import wait_for

pytestmark = pytest.mark.slow

TAX = 'name = "no tax"\nfile = "{}"\nreplace = "net + tax"\nwith = "net - tax"\nexpect = "test_total"\n'


def table(name, run, *defects, extra=""):
    return f"[gate.{name}]\nrun = {json.dumps(run)}\n{extra}\n" + "".join(
        f"[[gate.{name}.defect]]\n{defect}\n" for defect in defects
    )


def statuses(repo, *args):
    report = repo.report("prove", *args)
    return {gate["name"]: gate["status"] for gate in report["gates"]}, json.dumps(report["gates"])


def python_project(repo, venv, hook):
    """An editable install as pip leaves it, by either of its two mechanisms. pytest is borrowed from our own."""
    repo.write("src/cart/__init__.py", "def total(net, tax):\n    return net + tax\n")
    repo.write("tests/test_cart.py", "from cart import total\n\ndef test_total():\n    assert total(2, 1) == 3\n")
    repo.write(".gitignore", ".venv\n__pycache__\n")
    repo.run(sys.executable, "-m", "venv", "--without-pip", venv)
    (packages,) = venv.glob("lib/*/site-packages")
    repo.write(packages / "pytest.pth", sysconfig.get_path("purelib"))
    finder = (
        "import sys, importlib.util\nclass Finder:\n    def find_spec(name, path, target=None):\n"
        f"        origin = {str(repo.root / 'src/cart/__init__.py')!r}\n"
        "        return importlib.util.spec_from_file_location(name, origin) if name == 'cart' else None\n"
        "sys.meta_path.append(Finder)\n"
    )
    repo.write(packages / "__editable___cart_finder.py", finder)
    repo.write(packages / "cart.pth", "import __editable___cart_finder" if hook else str(repo.root / "src"))
    repo.write(venv / "bin/pytest", f'#!/bin/sh\nexec "{venv}/bin/python" -m pytest -p no:xdist "$@"\n').chmod(0o755)
    repo.env["PATH"] = f"{venv}/bin:{repo.env['PATH']}"


@pytest.mark.parametrize("hook", [False, True], ids=["pth", "finder"])
@pytest.mark.parametrize("inside", [True, False], ids=["own venv", "outside venv"])
def test_an_editable_install_imports_the_copy(repo, inside, hook):
    python_project(repo, repo.root / ".venv" if inside else repo.home / "venv", hook)
    # -I ignores PYTHONPATH, so that only a moved environment will do.
    run = ".venv/bin/python -I -m pytest -q" if inside and hook else "pytest -q"
    repo.policy(table("tests", run, TAX.format("src/cart/__init__.py")))
    repo.commit()
    assert "not proven able to fail (unproven)" in repo.handrail("gate").stdout
    before = repo.snapshot()
    found, report = statuses(repo)
    assert found == {"tests": "proven"}, report
    assert repo.snapshot() == before and not list(repo.home.glob("handrail-*"))
    assert "not proven" not in repo.handrail("gate").stdout


def test_setup_installs_into_a_copy_of_an_environment_outside_the_project(repo):
    python_project(repo, venv := repo.home / "venv", False)
    repo.env["VIRTUAL_ENV"] = str(venv)
    install = "import os, site; open(site.getsitepackages()[0] + '/cart.pth', 'w').write(os.getcwd() + '/src')"
    repo.write("install.py", install)
    repo.policy(
        table("tests", "pytest -q", TAX.format("src/cart/__init__.py")) + "[workspace]\nsetup = 'python install.py'"
    )
    assert statuses(repo)[0] == {"tests": "proven"}
    assert repo.run("python", "-c", "import cart").returncode == 0


def test_vacuous_python_gates_are_exposed(repo):
    python_project(repo, repo.root / ".venv", False)
    repo.write("scan.py", "import glob, sys\nsys.exit(any(' - ' in open(p).read() for p in glob.glob('lib/*')))")
    runs = {"true": "true", "swallowed": "pytest -q || true", "empty": "python scan.py"}
    repo.policy("".join(table(name, run, TAX.format("src/cart/__init__.py")) for name, run in runs.items()))
    assert statuses(repo)[0] == dict.fromkeys(runs, "cannot fail")
    assert "not proven able to fail (cannot fail)" in repo.handrail("gate", "true").stdout


def test_a_node_workspace_resolves_its_packages_in_the_copy(repo):
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    repo.write("package.json", '{"workspaces": ["packages/*"], "scripts": {"test": "node --test cart.test.js"}}')
    repo.write("packages/cart/package.json", '{"name": "cart", "version": "1.0.0"}')
    repo.write("packages/cart/index.js", "exports.total = (net, tax) => net + tax")
    repo.write(
        "cart.test.js",
        "require('fs').writeFileSync('node_modules/dep/ran', '')\n"
        "const {total} = require('cart')\n"
        "require('node:test')('test_total', () => require('assert').equal(total(2, 1), require('dep')))",
    )
    repo.write(".gitignore", "node_modules")
    assert repo.run("npm", "install", "--offline", "--no-audit").returncode == 0
    repo.write("node_modules/dep/index.js", "module.exports = 3")
    defect = TAX.format("packages/cart/index.js")
    repo.policy(table("tests", "npm test", defect) + table("swallowed", "npm test || true", defect))
    before = repo.snapshot()
    assert statuses(repo)[0] == {"tests": "proven", "swallowed": "cannot fail"}
    assert repo.snapshot() == before


SCAN = "test -f keep && ! git grep -h BUG -- '*.txt'"
PLANT = "name = 'x'\ncreate = 'new/b.txt'\ncontent = 'BUG'\n"
PATCH = "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-fine\n+BUG\n"
CASES = {
    "kinds": (
        "proven",
        SCAN,
        PLANT + "expect = 'BUG'",
        "name = 'x'\ndelete = 'keep'",
        "name = 'x'\npatch = 'bug.patch'",
        "name = 'x'\nrun = 'echo BUG >> a.txt'",
        "name = 'x'\nfile = 'crlf.txt'\nreplace = \"one\\ntwo\"\nwith = 'BUG'",
    ),
    "bare": ("unproven", "true"),
    "red": ("broken", "false", PLANT),
    "sticky": ("broken", "mkdir .git/once", PLANT),
    "moved-on": ("stale", SCAN, PLANT, "name = 'x'\nfile = 'a.txt'\nreplace = 'gone'\nwith = 'BUG'"),
    "no-effect": ("stale", SCAN, "name = 'x'\nrun = 'true'"),
    "bad-patch": ("stale", SCAN, "name = 'x'\npatch = 'keep'"),
    "escape": ("stale", SCAN, "name = 'x'\nfile = 'outside'\nreplace = 'fine'\nwith = 'BUG'"),
    "other-reason": ("cannot fail", SCAN, PLANT + "expect = 'test_total'"),
    "missing": ("cannot fail", "./tool", "name = 'x'\ndelete = 'tool'"),
}


def test_each_gate_ends_with_the_status_that_fits(repo):
    for name, text in {"a.txt": "fine\n", "crlf.txt": "one\r\ntwo\r\n", "keep": "", "bug.patch": PATCH}.items():
        repo.write(name, text)
    repo.write("tool", "#!/bin/sh").chmod(0o755)
    (repo.root / "outside").symlink_to(repo.write(repo.home / "theirs.txt", "fine"))
    extras = table("hangs", "! test -d new || sleep 60", PLANT, extra="timeout = '1s'")
    extras += table("unwatched", SCAN, PLANT, extra="inputs = 'a.txt'") + table(
        "void", SCAN, PLANT, extra="inputs = 'b'"
    )
    repo.policy("".join(table(name, *case[1:]) for name, case in CASES.items()) + extras)
    found, report = statuses(repo)
    expected = {name: case[0] for name, case in CASES.items()}
    assert found == expected | {"hangs": "cannot fail", "unwatched": "cannot fail", "void": "broken"}, report
    assert (repo.home / "theirs.txt").read_text() == "fine"


def test_a_proof_goes_stale_when_the_gate_its_script_or_its_defect_moves_on(repo):
    policy = table("tests", "sh check.sh", "name = 'x'\nfile = 'a'\nreplace = 'fine'\nwith = 'BUG'")
    files = {"handrail.toml": policy, "check.sh": "! grep BUG a", "a": "fine"}
    for name, text in files.items():
        repo.write(name, text)
    assert statuses(repo, "tests")[0] == {"tests": "proven"}
    for name, text, proof in (
        ("a", "still fine", "proven"),
        ("a", "other", "stale"),
        ("check.sh", "true", "stale"),
        ("handrail.toml", policy.replace(".sh", ".sh || true"), "stale"),
    ):
        repo.write(name, text)
        assert repo.report("gate")["gates"][0]["proof"] == proof
        repo.write(name, files[name])


def test_the_workspace_table_prepares_the_copy(repo):
    repo.write(".gitignore", "local/\n*.local\nmade")
    for name in ("local/deep/a", "b.local"):
        repo.write(name, "")
    gate = table("tests", "ls local/deep/a b.local made && ! test -d new", PLANT)
    repo.policy(gate)
    assert "ignored file (b.local, local)" in statuses(repo)[1]
    repo.policy(gate + "[workspace]\nsetup = 'echo no network; false'")
    assert "setup failed: exit 1" in statuses(repo)[1]
    repo.policy(gate + "[workspace]\nsetup = 'touch made'\ncopy = ['local/deep', '*.local']")
    assert statuses(repo)[0] == {"tests": "proven"} and not (repo.root / "made").exists()


def test_shards_cover_every_defect_once_and_add_up_to_a_proof(repo):
    defects = [PLANT.replace("'x'", f"'{number}'") for number in range(3)]
    repo.policy(table("a", "! test -d new", *defects[:2]) + table("b", "! test -d new", defects[2]))
    reports = [repo.report("prove", "--shard", f"{index}/4") for index in range(1, 5)]
    assert [[defect["name"] for gate in report["gates"] for defect in gate["defects"]] for report in reports] == [
        ["0"],
        ["1"],
        ["2"],
        [],
    ]
    assert [gate["proof"] for gate in repo.report("gate")["gates"]] == ["proven", "proven"]
    assert repo.handrail("prove", "--shard", "0/4").returncode == 2


def test_a_kill_in_mid_proof_leaves_the_tree_alone_and_the_next_run_tidies_up(repo):
    repo.write("a", "fine")
    run = "! grep BUG a || { test -e ~/planted || { touch ~/planted; sleep 60; }; false; }"
    repo.policy(table("tests", run, "name = 'x'\nfile = 'a'\nreplace = 'fine'\nwith = 'BUG'"))
    before = repo.snapshot()
    with repo.start("prove") as process:
        wait_for((repo.home / "planted").exists)
        process.send_signal(signal.SIGKILL)
    assert repo.snapshot() == before
    (left,) = repo.home.glob("handrail-workspace-*")
    os.utime(left, (0, 0))
    assert statuses(repo)[0] == {"tests": "proven"} and not left.exists()
