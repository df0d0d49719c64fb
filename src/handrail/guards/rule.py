"""A rule of the user's own: a command, a path, written content or a tool's name, and what to do instead."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from handrail.model.events import BeforeCall, Call, Edit, FileChange, Origin
from handrail.model.guard import Guard, Results, Trial
from handrail.model.settings import (
    Commands,
    Example,
    Examples,
    GuardSettings,
    Patterns,
    Policy,
    Regexes,
    Texts,
    setting,
)
from handrail.model.verdicts import Finding
from handrail.model.views import Files, Views
from handrail.repo import patterns
from handrail.repo.files import locate
from handrail.repo.project import Project

_WRITING_TOOL = r"^(?:Write|\w*Edit|Bash|apply_patch|write_file|replace|run_shell_command)$|^\*"


class Rule(GuardSettings, kw_only=True):
    command: Commands = ()
    path: Patterns = ()
    content: Regexes = ()
    tool: Texts = ()
    message: str = setting(min_length=1)
    blocks: Examples
    allows: Examples
    summary: str = ""
    derived = ("summary",)

    def validate(self) -> None:
        if not (self.command or self.path or self.content or self.tool):
            raise ValueError("a rule needs a `command`, `path`, `content` or `tool` to match")
        if not all(map(vars, (*self.blocks, *self.allows))):
            raise ValueError("an example is empty")


def with_summary(name: str, rule: Rule, policy: Policy) -> Rule:
    return rule.replace(summary=f"this breaks the project's rule {name}")


def check(event: BeforeCall, rule: Rule, views: Views) -> Results:
    """Every condition that the rule has must hold."""
    call = event.call
    if rule.tool:
        from fnmatch import fnmatchcase

        if not any(fnmatchcase(call.tool, name) for name in rule.tool):
            return
    seen = _commands(call, rule.command, views.project) if rule.command else [f"the tool {call.tool}"]
    if not seen:
        return
    if not (rule.path or rule.content):
        yield Finding(rule.summary, tuple(seen), rule.message)
        return
    # A path alone is about changes. Beside a tool, it is also about what that tool is given to read.
    for name in call.reads if rule.tool and rule.path and not rule.content else ():
        if path := _matching_path(FileChange(name, tree=views.files.kind(name) == "folder"), rule.path, views):
            yield Finding(rule.summary, (views.project.display(name),), rule.message, path)
    for change in call.changes:
        path = _matching_path(change, rule.path, views) if rule.path else change.path
        if path and (not rule.content or _adds(change, rule.content, views.files)):
            evidence = views.project.display(path)
            if rule.content:
                evidence += f" would gain text that matches {' or '.join(rule.content)}"
            yield Finding(rule.summary, (evidence,), rule.message, path)


def _commands(call: Call, wanted: Commands, project: Project) -> list[str]:
    from handrail.shell.matching import matches

    pairs = ((command, pattern) for command in call.commands for pattern in wanted)
    return [f"`{' '.join(command.argv)}`" for command, pattern in pairs if matches(pattern, command, project)]


def _matching_path(change: FileChange, paths: Patterns, views: Views) -> str | None:
    names = patterns.spellings(change.path, through=change.through) if change.kind != "chmod" else []
    if change.tree:
        examples = [patterns.example(pattern, views.project) for pattern in paths if pattern.anchored]
        below = [example for example in examples if example.startswith(os.path.join(change.path, ""))]
        names += [os.path.join(name, "*") for name in names]
        names += [example for example in below if views.files.kind(os.path.dirname(example)) == "folder"]
    return next((name for name in names if patterns.match(paths, name, views.project)), None)


def _adds(change: FileChange, regexes: Regexes, files: Files) -> bool:
    before, after = files.before_and_after(change)
    return any(len(re.findall(regex, after, re.M)) > len(re.findall(regex, before, re.M)) for regex in regexes)


def trials(rule: Rule, views: Views) -> Iterator[Trial]:
    for fires, examples in ((True, rule.blocks), (False, rule.allows)):
        for example in examples:
            yield _trial(example, fires, rule, views)


def _trial(example: Example, fires: bool, rule: Rule, views: Views) -> Trial:
    name, project = " ".join(vars(example).values()), views.project
    if example.command is not None:
        return Trial.command(name, example.command, fires=fires)
    if example.path is None and example.content is None:
        return Trial(name, fires, (BeforeCall(Origin(), Call(example.tool or "")),))
    default = patterns.example(rule.path[0], project) if rule.path else "handrail_planted.txt"
    path = locate(example.path or default, project.root, project.home)
    tool = example.tool or next(iter(rule.tool), "")
    if tool and not re.search(_WRITING_TOOL, tool):
        return Trial(name, fires, (BeforeCall(Origin(), Call(tool, reads=(path,))),))
    if tool in ("Edit", "replace"):
        return Trial.change(name, FileChange(path, edits=(Edit("planted", example.content or "changed"),)), fires=fires)
    added = "planted" if example.content is None else example.content
    return Trial.write(name, path, f"{views.files.read(path) or ''}\n{added}", fires=fires)


GUARD = Guard(
    name="rule",
    purpose="what the project's own rules forbid",
    events=(BeforeCall,),
    settings=Rule,
    check=check,
    trials=trials,
    derive=with_summary,
    named=True,
    cues=lambda rule: [pattern.needs for pattern in rule.command] or None,
)
