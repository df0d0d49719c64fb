"""Have test runners write a report, however many scripts lie between a gate's command and them."""

import json
import os
import shlex
import shutil
from pathlib import Path

# Each stands before the real program on the PATH. A run that a test starts, or whose output a script reads, is left
# alone. `$reports` is the folder to write to.
_STAND_INS = {
    "go": """
        if [ "$1" = test ] && [ -f /dev/stdout ] && [ /dev/stdout -ef /dev/stderr ]; then
            shift; exec "$real" test -json "$@" >"$reports/go-$$.json"
        fi""",
    "cargo": """
        case " $* " in *" --no-fail-fast "*) ;; " test "*) shift; set -- test --no-fail-fast "$@" ;; esac""",
    "node": """
        case " $* " in *" --test "*)
            case " $* " in *--test-reporter-destination*) ;;
                *--test-reporter*) set -- --test-reporter-destination=stdout "$@" ;;
                *) set -- --test-reporter=spec --test-reporter-destination=stdout "$@" ;;
            esac
            set -- --test-reporter=junit --test-reporter-destination="$reports/node-$$.xml" "$@"
        esac""",
}
_SCRIPT = """#!/bin/sh
real={real} reports={reports}
if [ -z "$HANDRAIL_REPORTING" ] && [ "$PYTEST_CURRENT_TEST" = {outer_test} ]; then
    case " $* " in " test "* | *" --test "*) export HANDRAIL_REPORTING=1 ;; esac
{body}
fi
exec "$real" "$@"
"""


def reporting_to(reports: Path, env: dict[str, str]) -> dict[str, str]:
    """The environment in which they do."""
    stand_ins = reports / "bin"
    stand_ins.mkdir()
    for program, body in _STAND_INS.items():
        if real := shutil.which(program, path=env["PATH"]):
            words = {"real": real, "reports": str(reports), "outer_test": env.get("PYTEST_CURRENT_TEST", "")}
            script = _SCRIPT.format(body=body, **{name: shlex.quote(word) for name, word in words.items()})
            (stand_ins / program).write_bytes(os.fsencode(script))
            (stand_ins / program).chmod(0o700)
    preload = json.dumps(str(Path(__file__).with_name("redirect") / "reporters.cjs"), ensure_ascii=False)
    options = {
        "PYTEST_ADDOPTS": shlex.join((f"--junitxml={reports}/pytest.xml", "-o", "junit_family=xunit1")),
        "NODE_OPTIONS": f"--require {preload}",
    }
    passed_on = filter(None, (env.get("TOX_OVERRIDE"), "testenv.pass_env+=PYTEST_ADDOPTS"))
    return {
        **{name: value for name, value in env.items() if name != "HANDRAIL_REPORTING"},
        **{name: f"{env.get(name, '')} {value}".strip() for name, value in options.items()},
        "PATH": f"{stand_ins}{os.pathsep}{env['PATH']}",
        "HANDRAIL_REPORTS": str(reports),
        "TOX_OVERRIDE": ";".join(passed_on),
    }
