"""Claude Code, as observed in version 2.1.358."""

import os


def config_dir() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
