"""The commands by which a commit would get round git's hook."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from handrail.model.events import Command
from handrail.model.verdicts import Finding
from handrail.model.views import Views
from handrail.repo.patterns import covers
from handrail.shell.options import GIT_OPTIONS, Options

_SETTINGS = ("core.hooksPath", "hook.handrail", "hook.reference-transaction")
_COMMITTING = ("commit", "merge", "cherry-pick", "revert", "am", "rebase", "pull", "update-ref")
_SUMMARY = "this commit would not be checked"


def hook_setting(command: Command) -> str | None:
    """The setting for git's hooks that the command changes or overrides."""
    keys = [word.partition("=")[2].lstrip("'\"") for word in command.wrappers if word.startswith("GIT_CONFIG")]
    options = Options(command.args if command.program == "git" else (), GIT_OPTIONS, in_order=True)
    keys += options.values("-c --config-env")
    if options.operands[:1] == ["config"]:
        options = Options(options.operands[1:], "-f --file --default --type")
        words = options.operands
        removes = options.has("--unset --unset-all --remove-section") or words[:1] in (["unset"], ["remove-section"])
        keys += words if removes else [] if options.has("--get --get-all --get-regexp") else words[:-1]
    return next((name for name in _SETTINGS for key in keys if key.lower().startswith(name.lower())), None)


def ways_round_git(commands: Sequence[Command], gated: Sequence[Sequence[str]], views: Views) -> Iterator[Finding]:
    """`gated` has the `branches` of each commit gate."""
    is_unmarked = in_new_worktree = has_committed = False
    visited: list[str] = []
    for command in commands:
        if command.program in ("unset", "export"):
            is_unmarked |= _drops_marker((*command.wrappers, *command.args), views)
        words = Options(command.args, GIT_OPTIONS, in_order=True).operands if command.program == "git" else []
        in_new_worktree |= words[:2] == ["worktree", "add"]
        names = _renaming(words[1:], command.cwd, views) if words[:1] == ["branch"] and gated else None
        if names:
            old, new = names
            if any(covers(branches, new) and not covers(branches, old) for branches in gated):
                evidence = f"git runs no hook when it renames or copies {old}, which the gates leave out"
                yield Finding(_SUMMARY, (evidence,), f"Use `git branch {new} {old}`, or merge it.")
        if words[:1] in (["switch"], ["checkout"]):
            visited += words[1:]
        for source, target in refspecs_of(words[1:]) if words[:1] == ["push"] and has_committed else ():
            name = target.removeprefix("refs/heads/")
            is_same = source == name or (
                source == "HEAD" and (name in visited if visited else views.repository.branch_at(command.cwd) == name)
            )
            if name and not is_same and any(covers(branches, name) and "*" not in branches for branches in gated):
                evidence = f"what this line commits would go to {name} before that branch's gates have seen it"
                yield Finding(_SUMMARY, (evidence,), "Commit first, and push in a second call.")
        if not (words and words[0] in _COMMITTING):
            continue
        has_committed = True
        if is_unmarked or _drops_marker(command.wrappers, views):
            evidence = "it drops the variable that marks an agent's shell"
            yield Finding(_SUMMARY, (evidence,), "Run git in the environment that you were given.")
        elif in_new_worktree and views.project.has_hooks_in_each_worktree():
            evidence = "a new worktree gets its git hooks only before the next call"
            yield Finding(_SUMMARY, (evidence,), "Run `git worktree add` on its own, and commit in a second call.")


def refspecs_of(args: Sequence[str]) -> list[tuple[str, str]]:
    """The sources and targets in the arguments of `git push`. A target is empty unless it is named."""
    specs = Options(args, "-o --push-option --repo --receive-pack --exec").operands[1:]
    return [(source, target) for source, _, target in (spec.removeprefix("+").partition(":") for spec in specs)]


def _renaming(args: list[str], cwd: str, views: Views) -> list[str] | None:
    options = Options(args)
    if not (options.has("-m -M --move -c -C --copy") and options.operands):
        return None
    return [views.repository.branch_at(cwd), *options.operands][-2:]


def _drops_marker(words: Sequence[str], views: Views) -> bool:
    markers = views.hooks.agent_markers() if words else ()
    ways = {
        f"{prefix}{name}{suffix}"
        for name in markers
        for prefix, suffix in (("", ""), ("", "="), ("-u", ""), ("--unset=", ""))
    }
    clears_all = "env" in words and bool({"-i", "-", "--ignore-environment"} & set(words))
    return bool(ways & set(words)) or (clears_all and not any(word.startswith(markers) for word in words))
