"""The policy in force: `handrail.toml`, compiled to plain data only when its text changes."""

from __future__ import annotations

import json
import os

from handrail.files import fingerprint, read_json, read_text, write_atomically
from handrail.model import UserError
from handrail.store import make_state_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.model import Json
    from handrail.project import Project

CACHE_FILE = "policy.json"
_FORMAT = 1


class PolicyError(UserError):
    """Names the file, the line and the cause."""


def read_policy(project: Project) -> Json:
    """The policy as it is written now. Raises PolicyError."""
    from handrail.policy.compiler import compile_policy

    return compile_policy(read_text(project.policy_file), project.policy_file)[1]


def policy_in_force(project: Project) -> tuple[Json, str | None]:
    """The policy, or else the last valid one and what to tell the user."""
    text = read_text(project.policy_file)
    path = os.path.join(project.state_dir, CACHE_FILE)
    cache = read_json(path)
    # The schema's date is part of the stamp, so that an upgrade compiles again.
    schema = os.stat(os.path.join(os.path.dirname(__file__), "schema.py"))
    stamp = [_FORMAT, schema.st_mtime_ns, schema.st_size, text and fingerprint(text)]
    if cache.get("stamp") != stamp:
        cache = {"format": _FORMAT, "stamp": stamp, **_compile(text, project, cache.get("written"))}
        try:
            make_state_dir(project.state_dir)
            write_atomically(path, json.dumps(cache))
        except OSError:
            pass  # the store is in the same folder, and reports it
    return cache["compiled"], cache["problem"]


def _compile(text: str | None, project: Project, last_valid: Json | None) -> Json:
    from handrail.policy.compiler import compile_policy, compile_stored

    try:
        written, compiled = compile_policy(text, project.policy_file)
    except PolicyError as error:
        written, compiled = compile_stored(last_valid)
        kept = "The last valid policy stays" if written else "The defaults are"
        return {"written": written, "compiled": compiled, "problem": f"{error} {kept} in force."}
    return {"written": written, "compiled": compiled, "problem": None}
