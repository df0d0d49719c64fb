"""What the recipes of just, the tasks of mise and the environments of tox run."""

import configparser
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from handrail.gates.snippets import Snippet
from handrail.model.events import Command
from handrail.model.record import Json
from handrail.repo.files import read_text
from handrail.shell.options import Options

_JUSTFILES = ("justfile", "Justfile", ".justfile")
_MISE_FILES = ("mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml", ".mise/config.toml")
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", ".mise/tasks", "mise/tasks", ".config/mise/tasks")
_JUST_RECIPE = re.compile(r"(?m)^@?([A-Za-z_][\w-]*)([^:\n]*):(?!=)([^#\n]*).*((?:\n(?:[ \t].*|(?=\n)))*)")

Recipes = dict[str, tuple[str, str]]  # by name: the file that holds it, and its shell text


def recipes_of(command: Command, top: str) -> Iterator[Snippet]:
    if command.program in READERS:
        recipes = READERS[command.program](command.cwd)
        options = Options(command.args, "-e -j --jobs")
        names = options.operands[: options.separator]
        if command.program == "tox":
            names = (options.value("-e") or "py").split(",")
        for file, text in (recipes[name] for name in names if name in recipes):
            yield Snippet(os.path.relpath(file, top), 1, text, os.path.relpath(command.cwd, top))


def read_toml(path: str) -> Json:
    """Empty if there is no valid file."""
    try:
        return tomllib.loads(_text(path))
    except tomllib.TOMLDecodeError:
        return {}


def table_at(table: object, *keys: str) -> Json:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def _just(folder: str) -> Recipes:
    recipes = {}
    for path in (os.path.join(folder, name) for name in _JUSTFILES):
        for name, _, needs, body in _JUST_RECIPE.findall(_text(path)):
            steps = [f"just {need}" for need in re.findall(r"[\w-]+", re.sub(r"\"[^\"]*\"|'[^']*'", "", needs))]
            steps.append(re.sub(r"(?m)^[ \t@-]+|\{\{\s*(?i:args?|flags|rest)\s*\}\}", "", body))
            recipes[name] = path, re.sub(r"\{\{.*?\}\}", "$JUST_EXPRESSION", "\n".join(steps))
    return recipes


def _mise(folder: str) -> Recipes:
    recipes = {}
    for start in (os.path.join(folder, name) for name in _MISE_FOLDERS):
        for path in (os.path.join(parent, name) for parent, _, names in os.walk(start) for name in names):
            name = os.path.relpath(path, start).removesuffix("/_default").removesuffix(".sh").replace("/", ":")
            needs = re.findall(r'"([^"]+)"', " ".join(re.findall(r"(?m)^# ?\[?MISE\]? depends(.*)", _text(path))))
            recipes[name] = path, "\n".join((*(f"mise run {shlex.quote(need)}" for need in needs), _text(path)))
    for path in (os.path.join(folder, name) for name in _MISE_FILES):
        for name, task in table_at(read_toml(path), "tasks").items():
            task = task if isinstance(task, dict) else {"run": task}
            needs = [*strings_in(task.get("depends")), *strings_in(task.get("depends_post"))]
            steps = [f"mise run {shlex.quote(need)}" for need in needs]
            steps += [f"cd {shlex.quote(each)}" for each in strings_in(task.get("dir"))]
            recipes[name] = path, "\n".join((*steps, *strings_in(task.get("run")), *strings_in(task.get("file"))))
    return recipes


def _tox(folder: str) -> Recipes:
    """`py` stands for the plain test environment."""
    recipes = {}
    ini = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        ini.read_string(_text(path := f"{folder}/tox.ini"))
    except configparser.Error:
        ini.clear()
    for section in (name for name in ini.sections() if name.startswith("testenv")):
        text = re.sub(r"(?m)^[\w!{},-]+: .*", "", ini[section].get("commands", ""))  # lines for some factors only
        recipes[section.partition(":")[2] or "py"] = path, _without_substitutions(text)
    for path, keys in ((f"{folder}/pyproject.toml", ("tool", "tox")), (f"{folder}/tox.toml", ())):
        tox = table_at(read_toml(path), *keys)
        for name, table in {"py": tox.get("env_run_base"), **table_at(tox, "env")}.items():
            lines = [" ".join(strings_in(words)) for words in table_at(table).get("commands", ())]
            if lines:
                recipes[name] = path, _without_substitutions("\n".join(lines))
    return recipes


def _without_substitutions(text: str) -> str:
    text = re.sub(r"\{env_?python\}", "python", text.replace("\\\n", " "))
    return re.sub(r"\S*\{\S*\}\S*", "", re.sub(r"\{posargs:([^{}]*)\}", r"\1", text))


def strings_in(value: Any) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _text(path: str) -> str:
    return (read_text(path) or "").removeprefix("\ufeff").replace("\r\n", "\n")


READERS: dict[str, Callable[[str], Recipes]] = {"just": _just, "mise": _mise, "tox": _tox}
