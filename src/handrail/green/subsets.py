"""Run only the tests that a change has touched. That takes no runner's options: the other files are left out."""

import os
import re
from pathlib import Path

from handrail.gates.layout import is_test, language_of
from handrail.gates.mixed import without
from handrail.gates.results import GateRun
from handrail.gates.runs import Runs
from handrail.gates.tree import Tree
from handrail.green.sides import Sides, is_test_file
from handrail.model.settings import Gate

# Or else one file that cannot be loaded would hide all the others.
_GOES_ON = 'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS --continue-on-collection-errors"\n'


class Suite:
    """A gate without the test files that are `left_out`. Raises OutOfTime or SetupFailed."""

    def __init__(self, gate: Gate, runs: Runs, left_out: list[str]) -> None:
        self.gate, self.runs, self.left_out = gate, runs, left_out

    def on(self, tree: Tree, *, goes_on: bool = False, afresh: bool = False) -> GateRun:
        gate = self.gate.replace(run=_GOES_ON + self.gate.run) if goes_on or self.left_out else self.gate
        return (self.runs.fresh if afresh else self.runs.known)(gate, without(tree, self.left_out))

    def whole(self) -> "Suite":
        return Suite(self.gate, self.runs, [])

    def for_defects(self, clean: GateRun) -> "Suite":
        """Isolated, and with little patience, since a defect may make the code loop."""
        seconds = min(self.gate.timeout, (int(clean.seconds) // 10 + 1) * 30)
        return Suite(self.gate.replace(isolated=True, timeout=seconds), self.runs, self.left_out)


def untouched_tests(sides: Sides) -> list[str]:
    """None if a helper or some data has changed, since any test may use that."""
    touched = sides.tests
    if sides.inline_tests or not touched or not all(map(is_test_file, touched)):
        return []
    files = [path for path in sides.new.entries if is_test(path) and language_of(path)]
    texts = {path: sides.new.text(path) if path in touched else sides.old_text(path) for path in files}
    imports = {
        path: set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^.*\b(?:import|require)\b.*", text))))
        for path, text in texts.items()
    }
    # The files of a Go package are compiled together, and a Python test may inherit from another file's.
    packages = {os.path.dirname(path) for path in touched if path.endswith(".go")}
    kept = {path for path in files if path in touched or not is_test_file(path) or os.path.dirname(path) in packages}
    kept |= {path for path in files if any(Path(each).stem in imports[path] for each in touched)}
    while needed := {path for path in set(files) - kept if any(Path(path).stem in imports[each] for each in kept)}:
        kept |= needed
    return [path for path in files if path not in kept]
