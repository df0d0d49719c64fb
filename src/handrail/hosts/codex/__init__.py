"""Codex CLI, as observed in version 0.177.3."""

import os


def config_dir() -> str:
    return os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")
