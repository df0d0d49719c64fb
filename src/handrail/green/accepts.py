"""Whether a task is verified only because its `accept` was rewritten."""

import os
import tomllib
from collections.abc import Iterator

from handrail.gates.dependencies import OutOfTime
from handrail.gates.recipes import strings_in
from handrail.gates.runs import Runs
from handrail.gates.tree import Tree
from handrail.gates.workspace import in_place
from handrail.green.sides import Sides
from handrail.model.weakenings import Weakening


def dropped_commands(sides: Sides) -> dict[str, list[str]]:
    """By task file. Deleting a task drops them all."""
    folder = sides.new.context.policy.tasks.dir
    paths = (path for path in sides.changed if os.path.dirname(path) == folder and path.endswith(".toml"))
    dropped = {
        path: [each for each in _accept(sides.old, path) if each not in _accept(sides.new, path)] for path in paths
    }
    return {path: commands for path, commands in dropped.items() if commands}


def rewritten_accepts(sides: Sides, runs: Runs) -> Iterator[Weakening]:
    """Raises OutOfTime or SetupFailed."""
    for path, commands in dropped_commands(sides).items():
        for command in commands:
            if runs.left <= 0:
                raise OutOfTime
            place, most = (
                in_place(runs.context) if sides.new.is_worktree else runs.place(sides.new),
                runs.context.policy.tasks.timeout,
            )
            run = place.run(command, min(most, runs.left))
            if run.status is None and runs.left <= 0:
                raise OutOfTime
            if run.status != 0:
                id = os.path.basename(path).removesuffix(".toml")
                yield Weakening("accept", id, path, f"`{command}` fails: {run.outcome}", run.excerpt)
                break


def _accept(tree: Tree, path: str) -> list[str]:
    try:
        written = tomllib.loads(tree.text(path).removeprefix("\ufeff")).get("accept", [])
    except tomllib.TOMLDecodeError:
        return []
    return strings_in(written)
