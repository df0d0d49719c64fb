"""The commands that a project names for checking itself, in the order in which they are preferred."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import yaml

from handrail.gates.catalogue import Makefile
from handrail.gates.recipes import READERS, table_at
from handrail.gates.snippets import Snippet, read_workflow
from handrail.gates.tree import Tree
from handrail.model.record import Json
from handrail.model.verdicts import UserError
from handrail.repo.files import read_json, read_text
from handrail.shell.entrypoints import makefile_in

_OTHER_PURPOSE = re.compile(r"(?i)bench|release|deploy|publish|nightly|e2e|integration|docs?\b|fuzz|flask|downstream")


@cache
def usual() -> Json:
    return tomllib.loads(Path(__file__).with_name("usual.toml").read_text(encoding="utf-8"))


def named_tasks(tree: Tree, folder: str) -> Iterator[Snippet]:
    """Its make targets, recipes, tasks and package scripts that have the name of a check."""
    path = os.path.join(tree.top, folder)
    makefile = makefile_in(path)
    starters = {
        "make {}": Makefile(makefile, path).rules if makefile else (),
        "just {}": READERS["just"](path),
        "mise run {}": READERS["mise"](path),
        f"{package_manager(tree, folder)} run {{}}": _scripts(path),
    }
    for starter, names in starters.items():
        for name in (name for name in _check_names() if name in names):
            text = re.sub(r"^(npm|pnpm|yarn) run test$", r"\1 test", starter.format(name))
            yield Snippet(
                "package.json" if " run" in starter and "mise" not in starter else text.split()[0], 1, text, folder
            )


def tox_environments(tree: Tree, folder: str) -> Iterator[Snippet]:
    wanted = ("py", *_check_names())
    names = READERS["tox"](os.path.join(tree.top, folder))
    return (Snippet("tox", 1, f"tox -e {name}", folder) for name in wanted if name in names)


def workflow_steps(tree: Tree) -> Iterator[Snippet]:
    names = sorted(name for name in tree.entries if fnmatchcase(name, ".github/workflows/*.y*ml"))
    for name in (name for name in names if not _OTHER_PURPOSE.search(os.path.basename(name))):
        with suppress(UserError, OSError):  # `handrail audit` reports that
            yield from (step for step in read_workflow(tree.top, name) if not _OTHER_PURPOSE.search(step.title))


def defaults(tree: Tree, folder: str) -> Iterator[tuple[Snippet, Json]]:
    """Each with its row of usual.toml."""
    start = Path(tree.top, folder)
    for row in usual()["default"]:
        files = (
            path
            for glob in row["files"]
            for path in start.glob(glob)
            if str(path.relative_to(tree.top)) in tree.entries
        )
        found = next(
            (path for path in files if re.search(row.get("text", ""), (read_text(str(path)) or "").replace("\r", ""))),
            None,
        )
        if found and not any((start / name).exists() for name in row.get("unless", ())):
            yield Snippet(str(found.relative_to(tree.top)), 1, row["run"], folder), row


def workspace_scripts(tree: Tree) -> Iterator[tuple[str, list[Snippet]]]:
    """Each command that runs a script in all the packages of a workspace, with what it runs in each."""
    globs = read_json(f"{tree.top}/package.json").get("workspaces")
    with suppress(yaml.YAMLError):
        globs = globs or yaml.safe_load(read_text(f"{tree.top}/pnpm-workspace.yaml") or "")
    globs = globs.get("packages") if isinstance(globs, dict) else globs
    globs = [os.path.normpath(glob) for glob in globs if isinstance(glob, str)] if isinstance(globs, list) else []
    folders = (os.path.dirname(name) for name in tree.entries if name.endswith("/package.json"))
    members = [folder for folder in folders if any(fnmatchcase(folder, glob) for glob in globs)]
    for name in _check_names():
        having = [folder for folder in members if name in _scripts(f"{tree.top}/{folder}")]
        for manager in dict.fromkeys((package_manager(tree, ""), "npm")) if having else ():
            steps = [Snippet("package.json", 1, f"npm run {name}", folder) for folder in having]
            yield usual()["workspaces"][manager].format(name=name), steps


def package_manager(tree: Tree, folder: str) -> str:
    named = str(read_json(f"{tree.top}/package.json").get("packageManager", "")).partition("@")[0]
    return _by_lock_file(tree, folder, "package_managers") or (named if named in usual()["workspaces"] else "npm")


def python_runner(tree: Tree, folder: str) -> str:
    """Empty where the tools are on the PATH that a gate gets."""
    return "" if (tree.top / ".venv").is_dir() and not folder else _by_lock_file(tree, folder, "python_runners")


def _check_names() -> list[str]:
    return [name for group in usual()["names"].values() for name in group]


def _by_lock_file(tree: Tree, folder: str, table: str) -> str:
    locks = usual()[table].items()
    return next((tool for start in (folder, "") for lock, tool in locks if (tree.top / start / lock).exists()), "")


def _scripts(folder: str) -> Json:
    return table_at(read_json(f"{folder}/package.json"), "scripts")
