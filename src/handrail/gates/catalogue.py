"""The scripts, make targets and package scripts that a project has, and what each of them runs."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path

from handrail.gates.recipes import recipes_of
from handrail.gates.snippets import Snippet
from handrail.gates.tree import Tree
from handrail.model.events import Command
from handrail.model.record import Json
from handrail.repo.files import read_json, read_text
from handrail.shell.checks import Check, check_of
from handrail.shell.entrypoints import Entrypoint, entrypoint, makefile_in
from handrail.shell.walk import read_script

_RULE = re.compile(
    r"(?m)^([^\s#:=][^#:=\n]*?)[ \t]*&?::?(?![:=])"  # targets
    r"([^;#\n]*)(?:;(.*))?.*"  # prerequisites, and a recipe on the same line
    r"((?:\n(?:\t.*|#.*|ifn?(?:eq|def).*|else.*|endif.*|(?=\n)))*)"  # the lines below
)
_ASSIGNMENT = re.compile(r"(?m)^(?:export +)?(\w+)\s*[:?]*=[ \t]*(.*)")


class Makefile:
    def __init__(self, path: str, folder: str) -> None:
        self.path, self.is_open_ended = path, False  # it may have targets that cannot be seen without running make
        self.rules: dict[str, tuple[list[str], int, str]] = {}  # a target's prerequisites, line and recipe
        self._variables = {"MAKE": "make"}
        self._read(path, folder, set())

    def has(self, target: str) -> bool:
        return self.is_open_ended or any(fnmatchcase(target, name.replace("%", "*")) for name in self.rules)

    def _read(self, path: str, folder: str, seen: set[str]) -> None:
        text = (read_text(path) or "").removeprefix("\ufeff").replace("\r\n", "\n").replace("\\\n", " ")
        self._variables |= {name: self._expand(value) for name, value in _ASSIGNMENT.findall(text)}
        self.is_open_ended |= "$(eval" in text or ".DEFAULT:" in text
        for rule in _RULE.finditer(text):
            recipe = "\n".join(re.findall(r"(?m)^\t(.*)", rule[4])) if rule[3] is None else rule[3]
            recipe = re.sub(r"(?m)^[ \t@+]*-[@+]*(.*)", r"\1 || true", self._expand(recipe))  # make ignores its status
            for target in self._expand(rule[1]).split():
                self.is_open_ended |= "$" in target and "/" not in target
                needs, line, steps = self.rules.get(target, ([], text.count("\n", 0, rule.start()) + 2, ""))
                steps += re.sub(r"(?m)^[ \t@+]+", "", recipe).replace("$$", "$")
                self.rules[target] = ([*needs, *self._expand(rule[2]).split()], line, steps)
        for name in self._expand(" ".join(re.findall(r"(?m)^[-s]?include +(.*)", text))).split():
            self.is_open_ended |= "$" in name
            for included in set(glob(os.path.join(folder, name))) - seen:
                self._read(included, folder, seen | {path, included})

    def _expand(self, text: str) -> str:
        return re.sub(r"\$[({](\w+)[)}]", lambda use: self._variables.get(use[1], f"${use[1]}"), text)


class Catalogue:
    def __init__(self, tree: Tree) -> None:
        self._tree, self.top, self.env = tree, str(tree.top), tree.context.env

    def missing(self, entry: Entrypoint) -> list[str]:
        """What the entry names and the project lacks, in words."""
        if entry.kind == "script":
            if any(map(os.path.exists, _spellings(entry))):
                return []
            return [f"there is no script {self._name(entry.path)}"]
        if entry.kind == "package":
            found = any(entry.names[0] in scripts for _, scripts in self._packages(entry))
            is_default = entry.names[0] == "start" and os.path.exists(f"{entry.folder}/server.js")
            is_default |= entry.may_be_program and self._has_program(entry)
            if found or is_default:
                return []
            return [f"package.json has no script {entry.names[0]}"]
        if not (makefile := self._makefile(entry)):
            return [f"there is no Makefile for `{' '.join(('make', *entry.names))}`"]
        absent = (
            name for name in entry.names if not makefile.has(name) and not os.path.isfile(f"{entry.folder}/{name}")
        )
        return [f"{self._name(makefile.path)} has no target {name}" for name in absent]

    def bodies(self, entry: Entrypoint, folder: str) -> Iterator[Snippet]:
        """The shell text that the entry runs, when it is started in `folder`."""
        if entry.kind == "script" and Path(entry.path).is_relative_to(self.top):
            text = read_text(entry.path) or ""
            if entry.path.endswith((".sh", ".bash")) or re.match(r"#!.*\b(ba|z|da)?sh\b", text):
                yield Snippet(self._name(entry.path), 1, text, self._name(folder))
        elif entry.kind == "package":
            for path, scripts in self._packages(entry):
                for name in (
                    name for name in (f"{when}{entry.names[0]}" for when in ("pre", "", "post")) if name in scripts
                ):
                    before = (read_text(path) or "").partition(f'"{name}":')[0]
                    yield Snippet(
                        self._name(path), before.count("\n") + 1, str(scripts[name]), self._name(os.path.dirname(path))
                    )
        elif entry.kind == "make" and (makefile := self._makefile(entry)):
            targets = list(entry.names or [name for name in makefile.rules if not name.startswith(".")][:1])
            for target in targets:
                needs, line, recipe = makefile.rules.get(target, ([], 0, ""))
                targets += [need for need in dict.fromkeys(needs) if need not in targets]
                yield Snippet(self._name(makefile.path), line, recipe, self._name(entry.folder))

    def started_by(self, command: Command) -> list[Snippet]:
        """Empty for a program that is not the project's."""
        if entry := entrypoint(command):
            return list(self.bodies(entry, command.cwd))
        return list(recipes_of(command, self.top))

    def is_ignored(self, path: str) -> bool:
        name = self._name(path)
        return bool(
            {".venv", "venv", "node_modules"} & set(name.split("/")) or self._tree.git.ask("check-ignore", "--", name)
        )

    def out_of_clone(self, folder: str) -> str:
        """After `git clone …/NAME && cd NAME`, a README is at this project's root."""
        name, _, rest = self._name(folder).partition("/")
        config = read_text(f"{self._tree.project.git_dir}/config") or ""
        is_ours = name == os.path.basename(self.top) or re.search(rf"(?m)url = .*/{re.escape(name)}(\.git)?$", config)
        return os.path.normpath(f"{self.top}/{rest}") if is_ours and not os.path.isdir(folder) else folder

    def folders_with(self, kind: str) -> list[str]:
        wanted = ("package.json",) if kind == "package" else ("Makefile", "makefile", "GNUmakefile")
        return [
            os.path.dirname(f"{self.top}/{path}") for path in self._tree.entries if os.path.basename(path) in wanted
        ]

    def _packages(self, entry: Entrypoint) -> Iterator[tuple[str, Json]]:
        above = (str(folder) for folder in Path(entry.folder, "x").parents if (folder / "package.json").is_file())
        for folder in self.folders_with("package") if entry.anywhere else list(above)[:1]:
            scripts = read_json(f"{folder}/package.json").get("scripts")
            yield f"{folder}/package.json", scripts if isinstance(scripts, dict) else {}

    def _has_program(self, entry: Entrypoint) -> bool:
        name = {"tsc": "typescript"}.get(entry.names[0], entry.names[0])
        texts = (read_text(f"{folder}/package.json") or "" for folder in self.folders_with("package"))
        is_installed = os.path.exists(f"{entry.folder}/node_modules/.bin/{entry.names[0]}")
        return is_installed or any(
            re.search(rf'"[^"\s]*{re.escape(name)}[^"\s]*"\s*:\s*"[~^\d]', text) for text in texts
        )

    def _makefile(self, entry: Entrypoint) -> Makefile | None:
        path = entry.file or makefile_in(entry.folder)
        return Makefile(path, entry.folder) if path and os.path.isfile(path) else None

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self.top)


class Reach:
    """All that some shell text runs, through the project's scripts, targets and tasks."""

    def __init__(self, snippets: list[Snippet], catalogue: Catalogue) -> None:
        self.scripts: dict[Snippet, tuple[Command, ...]] = {}
        self.programs: list[Command] = []  # the commands that lead to no further text
        pending = list(snippets)
        for snippet in pending:
            if snippet not in self.scripts and len(self.scripts) < 2000:
                folder = os.path.normpath(os.path.join(catalogue.top, snippet.folder))
                self.scripts[snippet] = commands = read_script(snippet.text, folder, catalogue.env).commands
                for command in commands:
                    # A script that moves to a folder we cannot work out nearly always means the root.
                    command = command if os.path.isdir(command.cwd) else command.replace(cwd=catalogue.top)
                    bodies = catalogue.started_by(command)
                    pending += bodies
                    self.programs += [] if bodies else [command]
        self.commands = [command for commands in self.scripts.values() for command in commands]


def reach_of(text: str, tree: Tree, folder: str = "") -> Reach:
    return Reach([Snippet("", 1, text, folder)], Catalogue(tree))


def checks_in(text: str, tree: Tree) -> list[tuple[Check, Command]]:
    """Those that a gate's command comes down to."""
    return [(check, command) for command in reach_of(text, tree).programs if (check := check_of(command))]


def _spellings(entry: Entrypoint) -> list[str]:
    """Node finds a script without its extension."""
    return [entry.path + extension for extension in ("", ".js", ".ts", ".mjs", ".cjs")]
