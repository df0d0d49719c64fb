"""The policy in force, which is not always the one in the file.

`accepted-policy.json` says which it is. `policy.json` only saves compiling it again, and may be lost at any time.
"""

from __future__ import annotations

import os
import sys

from handrail.model.codec import Malformed, as_plain, decode, to_json
from handrail.model.context import Environment
from handrail.model.record import Json, Record
from handrail.model.settings import Policy
from handrail.model.verdicts import PolicyError
from handrail.repo.files import fingerprint, read_json, read_text
from handrail.repo.project import POLICY_FILE, Project
from handrail.store.documents import Document

_CACHE = "policy.json"
_OTHER_BRANCHES = ("main", "master", "origin/HEAD", "@{-1}", "@{-2}", "@{-3}")


class _Accepted(Record):
    tables: Json  # as they were written
    held: int | None = None  # the fingerprint of an agent's version of the file, which does not take their place
    is_partial: bool = False  # they have faults, and there was no valid policy to keep instead


class _Compiled(Record):
    stamp: list[int]
    checksum: int
    policy: Json
    problem: str | None


def read_policy(project: Project, env: Environment) -> Policy:
    """The policy as it is written now. Raises PolicyError."""
    from handrail.policy.compiler import compile_policy

    text = read_text(project.policy_file)
    return compile_policy(text or _from_another_branch(project, env)[1] or text, project.policy_file)[1]


def _from_another_branch(project: Project, env: Environment) -> tuple[str, str]:
    """Its name and its policy, if the main checkout is on a branch from before there was one."""
    if os.path.lexists(project.policy_file) or not project.git_dir:
        return "", ""
    git = env.git(project.root)
    if git.line("log", "-1", "--format=%H", "HEAD", "--", POLICY_FILE):  # then it was deleted on purpose
        return "", ""
    texts = ((name, git.ask("cat-file", "blob", f"{name}:{POLICY_FILE}")) for name in _OTHER_BRANCHES)
    return next(((git.line("rev-parse", "--abbrev-ref", name), text) for name, text in texts if text), ("", ""))


def policy_in_force(project: Project, env: Environment, *, after_call: bool = False) -> tuple[Policy, str | None]:
    """The file's policy, or else the last one that was accepted and what to tell the user.

    A call's effects are judged by the policy that it began under, whatever it has done to the file.
    """
    text, record = read_text(project.policy_file), _accepted_document(project, env)
    cache = Document(project.state_dir, _CACHE, _Compiled, env, format=2, disposable=True)
    stored, cached = record.read(), cache.read()
    if (
        stored
        and cached
        and (cached.stamp, cached.checksum) == (_stamp(text, stored, project), _checksum(cached.policy))
    ):
        try:
            return decode(Policy, cached.policy), cached.problem
        except Malformed:
            pass  # another version of handrail compiled it

    former = stored or _from_format_1(project)
    accepted, policy, problem = _choose(text, former, project, env)
    if after_call and former and accepted.tables != former.tables:
        return _compile_accepted(former), None
    plain = as_plain(policy)
    try:
        if accepted != stored or record.is_damaged:
            record.write(accepted)
        cache.write(_Compiled(_stamp(text, accepted, project), _checksum(plain), plain, problem), durable=False)
    except OSError:
        pass  # the store is in the same folder, and reports it
    return policy, problem


def hold_policy(project: Project, env: Environment, tables: Json | None = None) -> None:
    """Keep the accepted policy in force, or else these tables, until the file changes again."""
    record = _accepted_document(project, env)
    accepted = (record.read() or _from_format_1(project)) if tables is None else _Accepted(tables)
    if accepted:
        record.write(accepted.replace(held=fingerprint(read_text(project.policy_file) or "")))


def release_policy(project: Project, env: Environment) -> bool:
    """Put the file in force as it is. True if it had been held back."""
    record = _accepted_document(project, env)
    accepted = record.read() or _from_format_1(project)
    was_held = bool(accepted and _is_held(read_text(project.policy_file), accepted))
    if accepted and was_held:
        record.write(accepted.replace(held=None))
    policy_in_force(project, env)
    return was_held


def _choose(
    text: str | None, former: _Accepted | None, project: Project, env: Environment
) -> tuple[_Accepted, Policy, str | None]:
    from handrail.policy.compiler import compile_policy
    from handrail.policy.reading import InvalidKeys, parse

    former = former or _Accepted({})
    if _is_held(text, former):
        problem = (
            f"{project.policy_file} was changed by an agent, so the former policy stays in force. "
            "`handrail restore` undoes the change, and `handrail init` accepts it."
        )
        return former, _compile_accepted(former), problem
    branch, borrowed = _from_another_branch(project, env)
    try:
        tables, policy = compile_policy(borrowed or text, project.policy_file)
    except PolicyError as error:
        if isinstance(error, InvalidKeys) and (former.is_partial or not former.tables):
            partial = _Accepted(parse(borrowed or text, project.policy_file), is_partial=True)
            return partial, _compile_accepted(partial), f"{error} The rest of the policy is in force."
        kept = "The last valid policy stays" if former.tables else "The defaults are"
        return former, _compile_accepted(former), f"{error} {kept} in force."
    note = f"this branch is from before {POLICY_FILE} was committed, so that of {branch or 'the last one'} is in force."
    return _Accepted(tables), policy, note if borrowed else None


def _is_held(text: str | None, accepted: _Accepted) -> bool:
    return accepted.held == fingerprint(text or "")


def _compile_accepted(accepted: _Accepted) -> Policy:
    from handrail.policy.compiler import compile_usable

    return compile_usable(accepted.tables)


def _accepted_document(project: Project, env: Environment) -> Document[_Accepted]:
    return Document(project.state_dir, "accepted-policy.json", _Accepted, env)


def _from_format_1(project: Project) -> _Accepted | None:
    """There the cache also held the last valid policy."""
    match read_json(os.path.join(project.state_dir, _CACHE)):
        case {"format": 1, "written": dict(tables), "stamp": [*_, mark], "problem": problem}:
            return _Accepted(tables, (mark or 0) if "changed by an agent" in str(problem) else None)
    return None


def _stamp(text: str | None, accepted: _Accepted, project: Project) -> list[int]:
    """It changes with the file and with what is accepted, and when handrail or a guard's package is installed."""
    package = os.path.dirname(os.path.dirname(__file__))
    folders = [f"{package}/{name}" for name in ("guards", "model", "policy")]
    folders += [folder for folder in sys.path if folder.endswith("-packages") and os.path.isdir(folder)]
    dates = (os.stat(folder).st_mtime_ns for folder in folders)
    return [_head_mark(accepted, project) if text is None else fingerprint(text), _checksum(accepted), *dates]


def _head_mark(accepted: _Accepted, project: Project) -> int:
    """Without a file, the branch decides whether a policy is borrowed, and a commit may end the loan."""
    names = ("HEAD", "logs/HEAD") if accepted.tables else ("HEAD",)
    return -1 - fingerprint("".join(read_text(f"{project.git_dir}/{name}") or "" for name in names))


def _checksum(value: object) -> int:
    return fingerprint(to_json(value))
