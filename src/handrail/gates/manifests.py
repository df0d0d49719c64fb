"""The dependencies that a project's manifests name."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase

from handrail.gates.tree import Tree

_TABLE = re.compile(r"(?i)(dependencies|dependency-groups|packages|^require(-dev)?)$")
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")


def new_dependencies(before: Tree, after: Tree, changed: Iterable[str]) -> tuple[str, ...]:
    added, gone = dict[str, str](), set[str]()
    for path in changed:
        read = next((read for glob, read in _READERS.items() if fnmatchcase(f"/{path}", f"*/{glob}")), None)
        if read:
            old, new = (_names(read, tree.text(path)) for tree in (before, after))
            added |= dict.fromkeys(sorted(new - old), path)
            gone |= old - new  # it may have moved to another manifest
    return tuple(f"{name} ({os.path.normpath(path)})" for name, path in added.items() if name not in gone)


def _names(read: Callable[[str], Iterable[str]], text: str) -> set[str]:
    try:
        return set(read(text.removeprefix("\ufeff"))) - {"python", "php"}
    except ValueError:
        return set()


def _within(value: object, *, is_listing: bool = False) -> Iterator[str]:
    """From each table or list that is named for dependencies, however deep it lies."""
    if isinstance(value, list) and is_listing:
        yield from (name[0].lower() for each in value if isinstance(each, str) and (name := _NAME.match(each)))
    for key, inner in value.items() if isinstance(value, dict) else ():
        if not is_listing:
            yield from _within(
                inner, is_listing=bool(_TABLE.search(key)) and (key != "packages" or isinstance(inner, dict))
            )
        elif isinstance(inner, list):  # a group
            yield from _within(inner, is_listing=True)
        else:
            yield key


_READERS: dict[str, Callable[[str], Iterable[str]]] = {
    **dict.fromkeys(("package.json", "composer.json"), lambda text: _within(json.loads(text))),
    **dict.fromkeys(("pyproject.toml", "Cargo.toml", "Pipfile"), lambda text: _within(tomllib.loads(text))),
    "requirements*.txt": lambda text: re.findall(r"(?m)^[a-z0-9][\w.-]*", text.lower()),
    "go.mod": lambda text: re.findall(r"(?m)^(?:require)?[ \t]+(\S+) v\d\S*[ \t\r]*$", text),
    "Gemfile": lambda text: re.findall(r"(?m)^\s*gem ['\"]([^'\"]+)", text),
}
