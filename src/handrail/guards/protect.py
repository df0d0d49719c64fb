"""protect: these paths can be read, and not changed by any tool."""

from __future__ import annotations

import os
from collections.abc import Iterator

from handrail.guards import Trial, around_script, before_change, before_shell, proposed
from handrail.model.events import Commit, Edit, Event, FileChange
from handrail.model.record import Json
from handrail.model.verdicts import Finding, Observed
from handrail.repo import patterns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards import Results
    from handrail.guards.world import World


_VERBS = {"delete": "deleted", "shelve": "stashed away", "checkout": "overwritten by git", "append": "appended to"}
_ADVICE = (
    "Reading it is fine. Do not try another tool: leave it as it is, carry on with the rest, "
    "and tell the user what change it needs."
)
_UNSTAGE = "Leave it out (`git restore --staged PATH`), and tell the user what change it needs."


def check(event: Event, settings: Json, world: World) -> Results:
    for change in proposed(event):
        for path, pattern in reached(change, settings["paths"], world):
            name = world.project.display(path)
            if isinstance(event, Commit):
                yield Finding("this commit changes a protected file", (f"{name} (pattern {pattern})",), _UNSTAGE, path)
            else:
                evidence = f"{name} would be {_VERBS.get(change.kind, 'written')} (pattern {pattern})"
                yield Finding("this would change a protected file", (evidence,), _ADVICE, path)
    for observed in world.observed:
        if patterns.match(settings["paths"], observed.path, world.project):
            restore = settings["on_change"] == "restore" and settings["mode"] != "warn"
            yield report("a protected file has been changed", observed, world, restore=restore)


def reached(change: FileChange, paths: list[Json], world: World) -> Iterator[tuple[str, str]]:
    """The files among `paths` that a change reaches, each with its pattern."""
    if change.kind == "chmod":
        return
    names = patterns.spellings(change.path, through=change.through)
    for name in names:
        if pattern := patterns.match(paths, name, world.project):
            yield name, pattern["text"]
            return
    for folder in names if change.tree else ():
        files = world.protected_below(folder) or [os.path.join(folder, "*")] * (not os.path.isdir(folder))
        yield from ((file, found["text"]) for file in files if (found := patterns.match(paths, file, world.project)))


def report(summary: str, observed: Observed, world: World, *, restore: bool) -> Finding:
    """A change that has happened, and how it is undone."""
    evidence = f"{world.project.display(observed.path)} was {observed.what}"
    evidence += " while a background command was running, or between calls" * (not observed.certain)
    if restore and observed.restorable:
        evidence += " and has been " + ("removed" if observed.what == "created" else "put back")
        evidence += f"; the displaced version is kept at {observed.keep_at}" * (observed.what != "deleted")
        advice = "Do not change it again. Tell the user what change it needs."
        return Finding(summary, (evidence,), advice, observed.path, observed, "restore")
    advice = "Run `handrail restore` to put it back (the new version is kept), and tell the user what change it needs."
    if not observed.certain:
        advice = "If your command did this, stop it and run `handrail restore`. If not, it was the user; carry on."
    return Finding(summary, (evidence,), advice, observed.path, observed, "note")


def trials(settings: Json, world: World) -> Iterator[Trial]:
    from shlex import quote

    examples = (patterns.example(pattern, world.project) for pattern in settings["paths"] if not pattern["negated"])
    paths = [path for path in examples if patterns.match(settings["paths"], path, world.project)]
    for path in paths:
        yield Trial(
            f"writing {world.project.display(path)}", True, before_change(FileChange(path, content="planted\n"))
        )
    for path in paths[:1]:
        name = world.project.display(path)
        yield Trial(f"editing {name}", True, before_change(FileChange(path, edits=(Edit("a", "b"),))))
        yield Trial(f"sed -i on {name}", True, before_shell(f"sed -i s/a/b/ {quote(path)}; rm -r {quote(path)}"))
        yield Trial(f"reading {name}", False, before_shell(f"sed s/a/b/ {quote(path)} | grep -c 'rm .env'"))
    for relative in list(filter(None, map(world.project.relative, paths)))[:1]:
        yield Trial(f"a script that writes {relative}", True, around_script(), (relative, "planted\n"))
        yield Trial("a script that writes nothing", False, around_script())
