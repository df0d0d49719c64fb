"""Gemini's file tools mend a path after the hook has seen it. This works out which file they will take."""

from __future__ import annotations

import os

from handrail.repo.project import CLUTTER

_MOST_FOLDERS = 200  # Gemini searches 50, but leaves out those that are ignored


def meant(name: str, cwd: str, *, must_exist: bool) -> list[str]:
    """With `must_exist`, as for an edit, a missing relative path stands for those below `cwd` that end in it."""
    if name.startswith("@") and not os.path.exists(os.path.join(cwd, name.partition("/")[0])):
        name = name[1:].lstrip("/")
    if "%" in name:
        from urllib.parse import unquote

        name = unquote(name)
    is_missing = must_exist and not os.path.isabs(name) and not os.path.exists(os.path.join(cwd, name))
    return (is_missing and _ending_in(name, cwd)) or [name]


def _ending_in(name: str, top: str) -> list[str]:
    folders, found = [top], []
    for folder in folders:
        _, below, files = next(os.walk(folder), ("", [], []))
        found += [
            path for file in files if file == os.path.basename(name) and (path := f"{folder}/{file}").endswith(name)
        ]
        entered = [f"{folder}/{each}" for each in sorted(below) if each not in (".git", *CLUTTER)]
        folders += entered[: _MOST_FOLDERS - len(folders)]
    return found
