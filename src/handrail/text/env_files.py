"""Env files, and others that hold a name and a value on each line."""

from __future__ import annotations

import os
from collections.abc import Iterator

_TEMPLATES = frozenset("example sample template dist schema test testing ts".split())


def is_env_name(path: str) -> bool:
    name = os.path.basename(path)
    return name.startswith(".env.") or name.endswith(".env") or name in (".envrc", ".flaskenv") or ".dev.vars" in name


def is_env_file(path: str) -> bool:
    """One with real values, as against a template or one for tests."""
    return is_env_name(path) and _TEMPLATES.isdisjoint(os.path.basename(path).replace("-", ".").split("."))


def settings_in(text: str) -> Iterator[tuple[str, str]]:
    """`NAME=value` and `name: value`, as in env, INI, TOML and YAML files. A line that is commented out counts."""
    for line in text.removeprefix("\ufeff").splitlines():
        name, equals, value = line.partition("=")
        if ": " in name or not equals:
            name, equals, value = line.partition(": ")
        value = value.strip()
        if value[:1] in ("'", '"', "`"):
            end = value.rfind(value[0], 1, value.rfind(" #") if f"{value[0]} #" in value else None)
            value = value[1:end] if end > 0 else value[1:]
        else:
            value = value.partition(" #")[0].rstrip()
        if equals and name.strip():
            yield name.split()[-1].strip("\"'"), value
