"""A push that gives commits to a branch of another name, or to a tag, as the move that git's hook would have seen."""

import os
from collections.abc import Iterable, Iterator

from handrail.hosts.git.transaction import Move
from handrail.model.context import Context
from handrail.model.events import Command
from handrail.repo.git import Git
from handrail.shell.bypass import refspecs_of
from handrail.shell.options import GIT_OPTIONS, Options


def pushed(commands: Iterable[Command], context: Context) -> Iterator[tuple[str, Move]]:
    """Each with its worktree. A branch that is pushed under its own name was checked when it moved."""
    for command in (each for each in commands if each.program == "git"):
        options = Options(command.args, GIT_OPTIONS, in_order=True)
        top = context.project.worktree_of(os.path.realpath(os.path.join(command.cwd, *options.values("-C"))))
        if top and options.operands[:1] == ["push"] and not Options(options.operands[1:]).has("-n --dry-run"):
            git = context.git(top)
            for source, target in _pairs(options.operands[1:], git):
                commit, name = git.commit(source), git.line("rev-parse", "--symbolic-full-name", source)
                branch = (target or name).removeprefix("refs/heads/")
                if commit and branch and name != f"refs/heads/{branch}":
                    yield top, Move(branch, git.commit(f"refs/heads/{branch}"), commit)


def _pairs(args: list[str], git: Git) -> list[tuple[str, str]]:
    pairs = refspecs_of(args)
    if Options(args).has("--tags --mirror"):
        return [
            *pairs,
            *(
                (tag, "")
                for tag in git.line(
                    "for-each-ref", "--sort=-creatordate", "--count=20", "--format=%(refname)", "refs/tags"
                ).split()
            ),
        ]
    upstream = git.line("rev-parse", "--abbrev-ref", "@{push}").partition("/")[2]  # it may have another name
    return pairs or [("HEAD", upstream)]
