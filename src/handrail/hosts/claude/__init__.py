"""Claude Code, as observed in version 2.1.358."""

import os
import re


def config_dir() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")


def transcript_folder(root: str) -> str:
    return os.path.join(config_dir(), "projects", re.sub(r"[^A-Za-z0-9]", "-", root))
