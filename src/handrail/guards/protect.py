"""protect: these paths can be read, and not changed by any tool."""

from __future__ import annotations

import os
from collections.abc import Iterator

from handrail.model.events import Commit, Edit, Event, FileChange
from handrail.model.guard import ON_DISK, Guard, Results, Trial
from handrail.model.settings import GuardSettings, OnChange, Patterns, setting
from handrail.model.verdicts import Finding, Observed
from handrail.model.views import Views
from handrail.repo import patterns
from handrail.repo.project import Project

_VERBS = {"delete": "deleted", "shelve": "stashed away", "checkout": "overwritten by git", "append": "appended to"}
_ADVICE = (
    "Reading it is fine. Do not try another tool: leave it as it is, carry on with the rest, "
    "and tell the user what change it needs."
)
_UNSTAGE = "Leave it out (`git restore --staged PATH`), and tell the user what change it needs."


_TEMPLATES = ("example", "sample", "template", "dist", "schema", "d.ts")


class Settings(GuardSettings):
    paths: Patterns = setting(
        # `!.env/` spares a virtual environment of that name.
        [".env", ".env.*", "!.env/", "!.env.test", *(f"!.env*.{kind}" for kind in _TEMPLATES)],
        example='[".env", "contracts/**"]',
    )
    on_change: OnChange = setting(
        "report", example='"restore"  # undo what a script changed, instead of only reporting it'
    )


def check(event: Event, settings: Settings, views: Views) -> Results:
    for change in event.proposed:
        for path, pattern in _reached(change, settings.paths, views):
            name = views.project.display(path)
            if isinstance(event, Commit):
                yield Finding("this commit changes a protected file", (f"{name} (pattern {pattern})",), _UNSTAGE, path)
            else:
                evidence = f"{name} would be {_VERBS.get(change.kind, 'written')} (pattern {pattern})"
                yield Finding("this would change a protected file", (evidence,), _ADVICE, path)
    for observed in views.observed:
        if patterns.match(settings.paths, observed.path, views.project):
            restore = settings.on_change == "restore" and settings.mode != "warn"
            yield report("a protected file has been changed", observed, views.project, restore=restore)


def _reached(change: FileChange, paths: Patterns, views: Views) -> Iterator[tuple[str, str]]:
    """The files among `paths` that a change reaches, each with its pattern."""
    if change.kind == "chmod":
        return
    names = patterns.spellings(change.path, through=change.through)
    for name in names:
        if pattern := patterns.match(paths, name, views.project):
            yield name, pattern.text
            return
    for folder in names if change.tree else ():
        files = views.files.protected_below(folder)
        if not files and views.files.kind(folder) != "folder":
            files = [os.path.join(folder, "*")]
        for file in files:
            if pattern := patterns.match(paths, file, views.project):
                yield file, pattern.text


def report(summary: str, observed: Observed, project: Project, *, restore: bool) -> Finding:
    """A change that has happened, and how it is undone."""
    evidence = f"{project.display(observed.path)} was {observed.what}"
    if not observed.certain:
        evidence += " while a background command was running, or between calls"
    if restore and observed.restorable:
        evidence += " and has been " + ("removed" if observed.what == "created" else "put back")
        if observed.what != "deleted":
            evidence += f"; the displaced version is kept at {observed.keep_at}"
        advice = "Do not change it again. Tell the user what change it needs."
        return Finding(summary, (evidence,), advice, observed.path, observed, "restore")
    from shlex import quote

    command = f"`handrail restore {quote(project.display(observed.path))}`"
    advice = f"Run {command} to put it back (the new version is kept), and tell the user what change it needs."
    if not observed.certain:
        advice = f"If your command did this, stop it and run {command}. If not, it was the user; carry on."
    return Finding(summary, (evidence,), advice, observed.path, observed, "note")


def trials(settings: Settings, views: Views) -> Iterator[Trial]:
    from shlex import quote

    project = views.project
    examples = (patterns.example(pattern, project) for pattern in settings.paths if not pattern.negated)
    paths = [path for path in examples if patterns.match(settings.paths, path, project)]
    for path in paths:
        yield Trial.write(f"writing {project.display(path)}", path, "planted\n")
    for path in paths[:1]:
        name = project.display(path)
        yield Trial.change(f"editing {name}", FileChange(path, edits=(Edit("a", "b"),)))
        yield Trial.command(f"sed -i on {name}", f"sed -i s/a/b/ {quote(path)}; rm -r {quote(path)}")
        yield Trial.command(f"reading {name}", f"sed s/a/b/ {quote(path)} | grep -c 'rm .env'", fires=False)
    for relative in list(filter(None, map(project.relative, paths)))[:1]:
        yield Trial.script(f"a script that writes {relative}", (relative, "planted\n"))
        yield Trial.script("a script that writes nothing", None)


GUARD = Guard(
    name="protect",
    purpose="readable, never writable; by default .env and its variants",
    events=(*ON_DISK, Commit),
    settings=Settings,
    check=check,
    trials=trials,
    needs="changes",
)
