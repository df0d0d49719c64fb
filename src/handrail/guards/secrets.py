"""secrets: no new credential goes into a file."""

from __future__ import annotations

import os
from collections.abc import Iterator

from handrail.guards import Trial, before_change, before_shell
from handrail.model.events import AfterCall, BeforeCall, Commit, Edit, Event, FileChange
from handrail.model.record import Json
from handrail.model.verdicts import Finding, Notice, Remember
from handrail.repo import patterns
from handrail.repo.files import fingerprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards import Results
    from handrail.guards.world import World
    from handrail.text.credentials import Secret


_LISTED = 10
_KEY = "secrets"
_MAX_FILES, _MAX_BYTES = 100, 10_000_000  # searched around one call
_ADVICE = "Read it from the environment instead. Where an example is wanted, write an obvious placeholder."
_REWRITE = "An earlier one of these commits holds it, so undo that too (`git reset --soft`) and commit afresh."


def check(event: Event, settings: Json, world: World) -> Results:
    if isinstance(event, Commit):
        final = {change.path: change.content for change in event.changes}
        for step in event.steps:
            buried = final.get(step.path) != step.content
            yield from _judge(step, settings, world, f"{_ADVICE} {_REWRITE}" if buried else _ADVICE)
    elif isinstance(event, BeforeCall):
        changes = [change for change in event.call.changes if change.adds_text and not change.tree]
        for change in changes:
            yield from _judge(change, settings, world, _ADVICE)
        if changes and event.call.command is not None:
            yield from _note_targets(event, changes, world)
    elif isinstance(event, AfterCall) and event.call.command is not None:
        yield from _search_targets(event, settings, world)


def _judge(change: FileChange, settings: Json, world: World, advice: str) -> Results:
    if change.content or change.fragment or change.edits:
        text, secrets, whole_file = _new_secrets(change, world)
        if secrets and not _is_allowed(change.path, settings, world):
            evidence = _evidence(text, secrets, world.project.display(change.path), whole_file)
            yield Finding("content looks like it contains a secret", evidence, advice, change.path)


def _is_allowed(path: str, settings: Json, world: World) -> bool:
    return bool(patterns.match(settings["allow"], os.path.realpath(path), world.project, anywhere=True))


def _evidence(text: str, secrets: list[Secret], name: str, whole_file: bool) -> tuple[str, ...]:
    lines = (text.count("\n", 0, secret.start) + 1 for secret in secrets)
    where = "" if whole_file else " of the new text"
    listed = (
        f"{secret.kind}: {secret.masked}, {name} line {line}{where}"
        for secret, line in zip(secrets[:_LISTED], lines, strict=False)
    )
    return (*listed, *[f"and {len(secrets) - _LISTED} more in {name}"] * (len(secrets) > _LISTED))


def _note_targets(event: BeforeCall, changes: list[FileChange], world: World) -> Results:
    """Note which secrets a command's targets hold already, by fingerprint, to tell new ones afterwards."""
    from handrail.text.credentials import mask

    moved = {change.path for change in event.call.changes if change.kind == "delete"}
    targets: dict[str, list[int]] = {}
    budget = _MAX_BYTES
    for change in changes[:_MAX_FILES]:
        for path in (change.path, *([change.source] if change.source and change.source in moved else [])):
            text, secrets = _search(path, world, budget)
            budget -= len(text)
            targets.setdefault(change.path, []).extend(fingerprint(secret.identity) for secret in secrets)
    if changes[_MAX_FILES:] or any(os.path.isfile(path) and os.path.getsize(path) > _MAX_BYTES for path in targets):
        yield Notice("limit", "a command writes too many or too large files to search them all for secrets afterwards.")
    calls = list((world.recall(event.origin, _KEY) or {}).items())[-20:]
    storable = {path: known for path, known in targets.items() if mask(path) == path}  # a name can hold one too
    yield Remember(_KEY, {**dict(calls), event.call.id: storable})


def _search_targets(event: AfterCall, settings: Json, world: World) -> Results:
    calls = dict(world.recall(event.origin, _KEY) or {})
    if event.call.id not in calls:
        return
    budget = _MAX_BYTES
    for path, known in calls.pop(event.call.id).items():
        text, secrets = _search(path, world, budget)
        budget -= len(text)
        secrets = [secret for secret in secrets if fingerprint(secret.identity) not in known]
        if secrets and not _is_allowed(path, settings, world):
            evidence = _evidence(text, secrets, world.project.display(path), True)
            yield Finding("that command left a secret in a file", evidence, f"Remove it from the file. {_ADVICE}", path)
    yield Remember(_KEY, calls)


def _search(path: str, world: World, budget: int) -> tuple[str, list[Secret]]:
    text = (world.read(path) or "") if os.path.isfile(path) and os.path.getsize(path) <= budget else ""
    return text, _secrets_in(text)


def _secrets_in(text: str) -> list[Secret]:
    from handrail.text.credentials import find_secrets

    return find_secrets(text)


def _new_secrets(change: FileChange, world: World) -> tuple[str, list[Secret], bool]:
    """The text that was searched, the secrets that the change adds to it, and whether it is the whole file."""
    if not change.edits and not _secrets_in(change.content or change.fragment or ""):
        return "", [], True  # no need to read the file
    before = world.read_before(change)
    result = change.result(before)
    text = result if result is not None else change.new_text
    found = _secrets_in(text)
    if not found:
        return text, [], True
    if result is None and change.edits:
        before = "\n".join(edit.old for edit in change.edits)
    spare: dict[str, int] = {}
    for secret in _secrets_in(before or ""):
        spare[secret.identity] = spare.get(secret.identity, 0) + 1
    added = []
    for secret in found:
        spare[secret.identity] = spare.get(secret.identity, 0) - 1
        if spare[secret.identity] < 0:
            added.append(secret)
    return text, added, result is not None


def trials(settings: Json, world: World) -> Iterator[Trial]:
    def allowed(path: str) -> bool:
        return _is_allowed(path, settings, world)

    planted = f'token = "ghp_{os.urandom(18).hex()}"\n'
    places = ("handrail_planted.py", "src/handrail_planted.py", "handrail_planted/config.txt")
    paths = [os.path.join(world.project.root, place) for place in places]
    path = next((path for path in paths if not allowed(path)), paths[0])
    edit = Edit("token = None\n", planted)
    yield Trial("a token in a new file", True, before_change(FileChange(path, content=planted)))
    yield Trial("a token in an edit", True, before_change(FileChange(path, edits=(edit,))))
    yield Trial("a token in one of several edits", True, before_change(FileChange(path, edits=(Edit("a", "b"), edit))))
    yield Trial("a token in a notebook cell", True, before_change(FileChange(path, fragment=planted)))
    yield Trial("a token in a heredoc", True, before_shell(f"cat > {world.project.display(path)} <<EOF\n{planted}EOF"))
    yield Trial("a placeholder", False, before_change(FileChange(path, content=f'token = "ghp_{"x" * 36}"\n')))
    examples = (patterns.example(pattern, world.project) for pattern in settings["allow"])
    if exempt := next(filter(allowed, examples), None):
        yield Trial(
            f"a token in {world.project.display(exempt)}", False, before_change(FileChange(exempt, content=planted))
        )
