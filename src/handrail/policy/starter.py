"""The policy that `init` writes."""

from collections.abc import Collection
from pathlib import Path

import tomlkit

from handrail.guards import BUILT_IN
from handrail.policy.schema import Policy
from handrail.project import Project

STARTER = """\
# What coding agents may do here. After a change, run `handrail prove`.
# A guard's mode is "block", "ask", "warn" or "off". A key that you set replaces its default.

on_error = "allow"  # or "block": stop tool calls when handrail itself fails

[protect]  # readable, never writable; by default .env and its variants
mode = "block"
# paths = [".env", "contracts/**"]
# on_change = "restore"  # undo what a script changed, instead of only reporting it

[tamper]  # hands off this file, the hook settings and git's hooks
mode = "ask"

[destructive]  # force-push, reset --hard, rm -rf of the repository, and the like
mode = "ask"

[false_done]  # no "all done" while tasks are open
mode = "block"

[secrets]  # no new key, token or password in a file
mode = "block"
# allow = [".env.example", "tests/fixtures/**"]

[context_cap]  # CLAUDE.md, AGENTS.md and MEMORY.md stay small
mode = "block"
# limits = { "CLAUDE.md" = "40 kB", "MEMORY.md" = ["25 kB", "200 lines"] }

[retry_loop]  # no third try of a failing command until something changes
mode = "block"
# strikes = 2

[approval]  # state the stakes before asking for a go-ahead ("on" or "off")
mode = "on"
"""


def receipt_path(project: Project) -> Path:
    """Holds the fingerprint of the policy that `init` wrote."""
    return Path(project.state_dir, "starter-policy")


def with_only(text: str, guards: Collection[str]) -> str:
    """The same policy, comments and all, with these guards on and the others off."""
    document = tomlkit.parse(text.removeprefix("\ufeff"))
    defaults = Policy().model_dump()
    for name in BUILT_IN:
        is_off = document.get(name, {}).get("mode", "").strip().lower() == "off"
        if is_off == (name in guards):
            document.setdefault(name, {})["mode"] = defaults[name]["mode"] if is_off else "off"
    return tomlkit.dumps(document)
