"""The policy in force: `handrail.toml`, compiled to plain data only when its text changes."""

from __future__ import annotations

import json
import os

from handrail.model.record import Json
from handrail.model.verdicts import UserError
from handrail.repo.files import fingerprint, read_json, read_text, write_atomically
from handrail.repo.project import Project
from handrail.store import make_state_dir

CACHE_FILE = "policy.json"
_FORMAT = 1


class PolicyError(UserError):
    """Names the file, the line and the cause."""


def read_policy(project: Project) -> Json:
    """The policy as it is written now. Raises PolicyError."""
    from handrail.policy.compiler import compile_policy

    return compile_policy(read_text(project.policy_file), project.policy_file)[1]


def policy_in_force(project: Project, *, after_call: bool = False) -> tuple[Json, str | None]:
    """The policy, or else the last valid one and what to tell the user.

    A call's effects are judged by the policy that it began under, whatever it has done to the file.
    """
    text, cache = read_text(project.policy_file), read_json(_cache_path(project))
    stamp = _stamp(text)
    if cache.get("stamp") != stamp:
        fresh = _compile(text, project, cache.get("written"))
        if after_call and cache.get("stamp", [])[:-1] == stamp[:-1] and not fresh["problem"]:
            return cache["compiled"], None
        _save(project, cache := {**fresh, "stamp": stamp})
    return cache["compiled"], cache["problem"]


def adopt_policy(project: Project) -> None:
    """Put the file in force as it is, even if it was held back."""
    text = read_text(project.policy_file)
    _save(project, {**_compile(text, project, None), "stamp": _stamp(text)})


def hold_policy(project: Project) -> None:
    """Keep the policy that is in force until the file changes again."""
    problem = (
        f"{project.policy_file} was changed by an agent, so the former policy stays in force. "
        "`handrail restore` undoes the change, and `handrail init` accepts it."
    )
    if cache := read_json(_cache_path(project)):
        _save(project, {**cache, "stamp": _stamp(read_text(project.policy_file)), "problem": problem})


def _cache_path(project: Project) -> str:
    return os.path.join(project.state_dir, CACHE_FILE)


def _stamp(text: str | None) -> list[object]:
    # The schema's date is part of it, so that an upgrade compiles again.
    schema = os.stat(os.path.join(os.path.dirname(__file__), "schema.py"))
    return [_FORMAT, schema.st_mtime_ns, schema.st_size, text and fingerprint(text)]


def _save(project: Project, cache: Json) -> None:
    try:
        make_state_dir(project.state_dir)
        write_atomically(_cache_path(project), json.dumps({"format": _FORMAT, **cache}))
    except OSError:
        pass  # the store is in the same folder, and reports it


def _compile(text: str | None, project: Project, last_valid: Json | None) -> Json:
    from handrail.policy.compiler import compile_policy, compile_stored

    try:
        written, compiled = compile_policy(text, project.policy_file)
    except PolicyError as error:
        written, compiled = compile_stored(last_valid)
        kept = "The last valid policy stays" if written else "The defaults are"
        return {"written": written, "compiled": compiled, "problem": f"{error} {kept} in force."}
    return {"written": written, "compiled": compiled, "problem": None}
