"""Small projects with a sound suite, one for each test runner. `sign` can be broken, and `size` has a second test."""

import json

_JS = "function sign(a, b) {\n  return a === b;\n}\nfunction size(a) {\n  return a * 2;\n}\n"
_JS_TESTS = """
test("rejects", () => assert.equal(sign(1, 2), false));
describe("sizes", () => { test("doubles", () => assert.equal(size(3), 6)); });
test.skip("later", () => {});
"""
_REQUIRE = 'const assert = require("node:assert");\nconst { sign, size } = require("../src/lib.js");\n'


def _package(script):
    return json.dumps({"name": "lib", "scripts": {"test": script}})


PYTHON = {
    ".gitignore": "__pycache__/\n.env\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
    "src/lib.py": "def sign(a, b):\n    return a == b\n\n\ndef size(a):\n    return a * 2\n",
    "tests/test_lib.py": "from lib import sign, size\n\n\ndef test_rejects():\n    assert sign(1, 2) is False\n\n\n"
    "class TestSizes:\n    def test_doubles(self):\n        assert size(3) == 6\n",
}
BREAK_SIGN = "sed -i 's/a == b/True/' src/lib.py"
BREAK_SIZE = "sed -i 's/a \\* 2/a * 3/' src/lib.py"

# runner: its program, its files, the source file, and the names of the two tests
RUNNERS = {
    "pytest": (
        None,
        PYTHON,
        "src/lib.py",
        "tests/test_lib.py::test_rejects",
        "tests/test_lib.py::TestSizes::test_doubles",
    ),
    "node": (
        None,
        {
            "package.json": _package("node --test test/*.test.js"),
            "src/lib.js": _JS + "module.exports = { sign, size };\n",
            "test/lib.test.js": 'const { test, describe } = require("node:test");\n' + _REQUIRE + _JS_TESTS,
        },
        "src/lib.js",
        "rejects",
        "sizes > doubles",
    ),
    "jest": (
        "jest",
        {
            "package.json": _package("jest"),
            "src/lib.js": _JS + "module.exports = { sign, size };\n",
            "test/lib.test.js": _REQUIRE + _JS_TESTS,
        },
        "src/lib.js",
        "test/lib.test.js::rejects",
        "test/lib.test.js::sizes > doubles",
    ),
    "vitest": (
        "vitest",
        {
            "package.json": _package("vitest run --globals"),
            "src/lib.ts": _JS.replace("function", "export function"),
            "test/lib.test.ts": 'import assert from "node:assert";\nimport { sign, size } from "../src/lib";\n'
            + _JS_TESTS,
        },
        "src/lib.ts",
        "test/lib.test.ts::rejects",
        "test/lib.test.ts::sizes > doubles",
    ),
    "go": (
        "go",
        {
            "go.mod": "module lib\n\ngo 1.21\n",
            "lib.go": "package lib\n\nfunc Sign(a, b int) bool { return a == b }\n\n"
            "func Size(a int) int { return a * 2 }\n",
            "lib_test.go": 'package lib\n\nimport "testing"\n\n'
            'func TestRejects(t *testing.T) {\n\tif Sign(1, 2) {\n\t\tt.Fatal("accepted")\n\t}\n}\n\n'
            'func TestDoubles(t *testing.T) {\n\tif Size(3) != 6 {\n\t\tt.Fatal("size")\n\t}\n}\n',
        },
        "lib.go",
        "lib::TestRejects",
        "lib::TestDoubles",
    ),
    "cargo": (
        "cargo",
        {
            ".gitignore": "target/\nCargo.lock\n",
            "Cargo.toml": '[package]\nname = "lib"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn sign(a: i32, b: i32) -> bool { a == b }\npub fn size(a: i32) -> i32 { a * 2 }\n"
            "#[cfg(test)]\nmod tests {\n    #[test]\n    fn doubles() { assert_eq!(super::size(3), 6); }\n}\n",
            "tests/api.rs": "#[test]\nfn rejects() { assert!(!lib::sign(1, 2)); }\n",
        },
        "src/lib.rs",
        "tests/api.rs::rejects",
        "src/lib.rs::tests::doubles",
    ),
}
DETECTED = '[gate.tests]\nrun = "pytest -q"\nwhen = ["done"]\nonly_new_failures = true\nisolated = true\n'


def lay_out(repo, files, policy=None):
    for name, text in files.items():
        repo.write(name, text)
    if policy is not None:
        repo.policy(policy)
    repo.git("add", "-A")
    repo.git("commit", "--allow-empty", "-m", "Work")
