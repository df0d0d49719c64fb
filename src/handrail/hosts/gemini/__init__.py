"""Gemini CLI, as observed in version 0.72.0."""

import os


def config_dir() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")
