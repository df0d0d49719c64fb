"""Scripts, make targets and package scripts that are named but do not exist."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from handrail.audit.flaws import Flaw
from handrail.gates.catalogue import Catalogue
from handrail.gates.snippets import Snippet
from handrail.model.events import UNKNOWN, Command
from handrail.shell.entrypoints import Entrypoint, entrypoint
from handrail.shell.walk import read_script

_PLACEHOLDER = re.compile(rf"[{UNKNOWN}*?<>{{}}\[\]$…]|\.\.\.|path/to|^[A-Z_]{{3,}}$|\b(your|my)[-_]?|^(foo|bar)\b")
_SCRIPT = re.compile(r"\.(sh|bash)$|^(\./)?(scripts?|bin|tools|hack|\.?ci)/.*[^/]$")
_GENERATORS = ("cmake", "configure", "autoreconf", "qmake", "phpize")


def missing_names(snippets: list[Snippet], catalogue: Catalogue, *, is_document: bool) -> tuple[list[Flaw], int]:
    """The flaws of one file, and how many names it holds."""
    flaws, examined = [], 0
    made: set[str] = set()  # by the file's own earlier commands
    for snippet in snippets:
        # `<name>` is a placeholder in a document, and not two redirects.
        text = re.sub(r"<[\w -]+>", "$PLACEHOLDER", snippet.text) if is_document else snippet.text
        text = re.sub(r"\$\{?CLAUDE_SKILL_DIR\}?", os.path.dirname(snippet.file).replace("\\", ""), text)
        script = read_script(text, os.path.normpath(os.path.join(catalogue.top, snippet.folder)), catalogue.env)
        made |= {change.path for change in script.changes if change.adds_text}
        for command in script.commands:
            command = command.replace(cwd=catalogue.out_of_clone(command.cwd))
            made |= {os.path.join(catalogue.top, "Makefile")} if command.program in _GENERATORS else set()
            if (entry := entrypoint(command)) and _is_ours(entry, command, snippet, made, catalogue):
                examined += 1
                places = _places(entry, snippet, catalogue) if is_document else [entry]
                if all(absences := [catalogue.missing(place) for place in places]):
                    line = line_of(snippet, [*entry.names, command.program][0])
                    flaws += [Flaw("missing", snippet.file, line, absence) for absence in absences[0]]
    return flaws, examined


def line_of(snippet: Snippet, word: str) -> int:
    return snippet.line + snippet.text[: max(snippet.text.find(word), 0)].count("\n")


def _is_ours(entry: Entrypoint, command: Command, snippet: Snippet, made: set[str], catalogue: Catalogue) -> bool:
    """It names something that the project should have, and not an example, a built file or somebody else's."""
    if any(map(_PLACEHOLDER.search, entry.names)) or not Path(entry.path).is_relative_to(catalogue.top):
        return False
    if not os.path.isdir(command.cwd) or _PLACEHOLDER.search(os.path.relpath(entry.folder, catalogue.top)):
        return False  # such as another project that a `git clone` above fetches
    if entry.kind == "make":
        return os.path.join(catalogue.top, "Makefile") not in made and (bool(entry.names) or not snippet.is_inline)
    if entry.kind == "package":
        return True
    name = entry.names[0]
    if name == command.argv[0] and snippet.is_inline:  # prose names all sorts of paths
        is_script = bool(_SCRIPT.search(name) or (name.startswith("./") and (command.args or "." not in name[2:])))
        is_script &= not name.endswith(("/", ".md", ".json", ".txt", ".yml", ".yaml", ".toml"))
    else:
        is_script = bool(re.search(r"/|\.[a-z]+$", name))
    return is_script and not any(map(Path(entry.path).is_relative_to, made)) and not catalogue.is_ignored(entry.path)


def _places(entry: Entrypoint, snippet: Snippet, catalogue: Catalogue) -> Iterator[Entrypoint]:
    """A document does not say where it is read from: the root, its own folder, or where the prose has led."""
    yield entry
    beside = os.path.dirname(os.path.join(catalogue.top, snippet.file))
    yield entry.replace(folder=os.path.join(beside, os.path.relpath(entry.folder, catalogue.top)))
    if entry.kind != "script" and (snippet.is_inline or entry.folder not in catalogue.folders_with(entry.kind)):
        yield from (entry.replace(folder=folder) for folder in catalogue.folders_with(entry.kind))
