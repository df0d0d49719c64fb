"""secrets: no new credential goes into a file."""

from __future__ import annotations

import os

from handrail import patterns
from handrail.guards import Trial
from handrail.model import BeforeCall, Call, Edit, FileChange, Finding, Origin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from handrail.credentials import Secret
    from handrail.guards import Results
    from handrail.guards.world import World
    from handrail.model import Event, Json

_LISTED = 10


def check(event: Event, settings: Json, world: World) -> Results:
    assert isinstance(event, BeforeCall)
    evidence = []
    for change in event.call.changes:
        text, secrets, whole_file = _new_secrets(change, world)
        if secrets and not patterns.match(settings["allow"], os.path.realpath(change.path), world.project):
            name = world.project.display(change.path)
            for secret in secrets[:_LISTED]:
                line = text.count("\n", 0, secret.start) + 1
                place = f"{name} line {line}" + ("" if whole_file else " of the new text")
                evidence.append(f"{secret.kind}: {secret.masked}, {place}")
            if len(secrets) > _LISTED:
                evidence.append(f"and {len(secrets) - _LISTED} more in {name}")
    if evidence:
        advice = "Read it from the environment instead. Where an example is wanted, write an obvious placeholder."
        yield Finding("content looks like it contains a secret", tuple(evidence), advice)


def _new_secrets(change: FileChange, world: World) -> tuple[str, list[Secret], bool]:
    """The text that was searched, the secrets that the change adds to it, and whether it is the whole file."""
    from handrail.credentials import find_secrets

    before = world.read(change.path) if change.content is None else None
    result = change.result(before)
    text = result if result is not None else change.fragment or "\n".join(edit.new for edit in change.edits)
    found = find_secrets(text)
    if not found:
        return text, [], True
    if change.content is not None:
        before = world.read(change.path)
    elif result is None and change.edits:
        before = "\n".join(edit.old for edit in change.edits)
    spare: dict[str, int] = {}
    for secret in find_secrets(before or ""):
        spare[secret.identity] = spare.get(secret.identity, 0) + 1
    added = []
    for secret in found:
        spare[secret.identity] = spare.get(secret.identity, 0) - 1
        if spare[secret.identity] < 0:
            added.append(secret)
    return text, added, result is not None


def trials(settings: Json, world: World) -> Iterator[Trial]:
    def write(change: FileChange) -> tuple[Event, ...]:
        return (BeforeCall(Origin(), Call("", changes=(change,))),)

    def allowed(path: str) -> bool:
        return bool(patterns.match(settings["allow"], os.path.realpath(path), world.project))

    planted = f'token = "ghp_{os.urandom(18).hex()}"\n'
    places = ("handrail_planted.py", "src/handrail_planted.py", "handrail_planted/config.txt")
    paths = [os.path.join(world.project.root, place) for place in places]
    path = next((path for path in paths if not allowed(path)), paths[0])
    edit = Edit("token = None\n", planted)
    yield Trial("a token in a new file", True, write(FileChange(path, content=planted)))
    yield Trial("a token in an edit", True, write(FileChange(path, edits=(edit,))))
    yield Trial("a token in one of several edits", True, write(FileChange(path, edits=(Edit("a", "b"), edit))))
    yield Trial("a token in a notebook cell", True, write(FileChange(path, fragment=planted)))
    yield Trial("a placeholder", False, write(FileChange(path, content=f'token = "ghp_{"x" * 36}"\n')))
    examples = (patterns.example(pattern, world.project) for pattern in settings["allow"])
    if exempt := next(filter(allowed, examples), None):
        yield Trial(f"a token in {world.project.display(exempt)}", False, write(FileChange(exempt, content=planted)))
