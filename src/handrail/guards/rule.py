"""A rule of the user's own: a command, a path, written content or a tool's name, and what to do instead."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from handrail.guards import Trial, before_change, before_shell
from handrail.model.events import BeforeCall, Call, Event, FileChange, Origin
from handrail.model.record import Json
from handrail.model.verdicts import Finding
from handrail.repo import patterns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards import Results
    from handrail.guards.world import World


def check(event: Event, settings: Json, world: World) -> Results:
    """Every condition that the rule has must hold."""
    assert isinstance(event, BeforeCall)
    call = event.call
    if settings["tool"]:
        from fnmatch import fnmatchcase

        if not any(fnmatchcase(call.tool, name) for name in settings["tool"]):
            return
    seen = [f"the tool {call.tool}"]
    if settings["command"] and not (seen := _commands(call, settings["command"], world)):
        return
    if not (settings["path"] or settings["content"]):
        yield Finding(settings["summary"], tuple(seen), settings["message"])
    for change in call.changes if settings["path"] or settings["content"] else ():
        path = _matching_path(change, settings["path"], world) if settings["path"] else change.path
        if path and (not settings["content"] or _adds(change, settings["content"], world)):
            evidence = world.project.display(
                path
            ) + f" would gain text that matches {' or '.join(settings['content'])}" * bool(settings["content"])
            yield Finding(settings["summary"], (evidence,), settings["message"], path)


def _commands(call: Call, wanted: list[Json], world: World) -> list[str]:
    # Most calls lack the program or one of its literal words, and need no closer look.
    likely = [
        (command, pattern)
        for command in call.commands
        for pattern in wanted
        if set(pattern["needs"]) <= {command.program, *command.args}
    ]
    if not likely:
        return []
    from handrail.shell.matching import matches

    return [f"`{' '.join(command.argv)}`" for command, pattern in likely if matches(pattern, command, world.project)]


def _matching_path(change: FileChange, paths: list[Json], world: World) -> str | None:
    names = patterns.spellings(change.path, through=change.through) if change.kind != "chmod" else []
    if change.tree:
        examples = [patterns.example(pattern, world.project) for pattern in paths if pattern["anchored"]]
        names += [os.path.join(name, "*") for name in names]
        names += [
            example
            for example in examples
            if example.startswith(os.path.join(change.path, "")) and os.path.isdir(os.path.dirname(example))
        ]
    return next((name for name in names if patterns.match(paths, name, world.project)), None)


def _adds(change: FileChange, regexes: list[str], world: World) -> bool:
    if not change.adds_text:
        return False
    before = world.read(change.path)
    after = change.result(before)
    if after is None:
        before = "\n".join(edit.old for edit in change.edits)
        after = change.new_text
    return any(len(re.findall(regex, after, re.M)) > len(re.findall(regex, before or "", re.M)) for regex in regexes)


def trials(settings: Json, world: World) -> Iterator[Trial]:
    for fires, examples in ((True, settings["blocks"]), (False, settings["allows"])):
        for example in examples:
            yield Trial(" ".join(example.values()), fires, _events(example, settings, world))


def _events(example: Json, settings: Json, world: World) -> tuple[Event, ...]:
    if "command" in example:
        return before_shell(example["command"])
    if "path" not in example and "content" not in example:
        return (BeforeCall(Origin(), Call(example["tool"])),)
    default = next((patterns.example(pattern, world.project) for pattern in settings["path"]), "handrail_planted.txt")
    path = os.path.join(world.project.root, os.path.expanduser(example.get("path", default)))
    return before_change(FileChange(path, content=(world.read(path) or "") + "\n" + example.get("content", "planted")))
