"""Command patterns such as `git push --force|-f !--dry-run`, matched against parsed commands."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from handrail.model.events import Command
from handrail.model.settings import CommandPattern
from handrail.repo.project import Project
from handrail.shell.disk import locate
from handrail.shell.options import GIT_OPTIONS, Options
from handrail.shell.wrappers import program_name

_PLACES = ("{root}", "{home}")


def compile_command(text: str) -> CommandPattern:
    """Raises ValueError."""
    import shlex

    words = shlex.split(text)
    if not words or words[0].startswith(("-", "!")):
        raise ValueError(f"{text!r} must start with a program's name")
    if {"|", "&&", "||", ";", ">", ">>"} & set(words):
        raise ValueError(f"{text!r} must be one command; use a list for several")
    programs, *rest = (
        tuple(program_name(name) if index == 0 else name for name in word.split("|"))
        for index, word in enumerate(words)
    )
    wanted = [choices for choices in rest if not choices[0].startswith("!")]
    operands = [choices for choices in wanted if not choices[0].startswith("-")]
    literal = (choices[0] for choices in (programs, *operands) if len(choices) == 1)
    return CommandPattern(
        programs,
        tuple(operands),
        options=tuple(choices for choices in wanted if choices not in operands),
        without=tuple(name.removeprefix("!") for choices in rest if choices not in wanted for name in choices),
        needs=tuple(word for word in literal if word.replace("-", "").isalnum()),
    )


def matches(pattern: CommandPattern, command: Command, project: Project) -> bool:
    """The operands appear in order, and the options anywhere."""
    if not {command.program, *command.args}.issuperset(pattern.needs):
        return False
    if not any(fnmatchcase(command.program, name) for name in pattern.programs):
        module = _as_module(command)
        return module is not None and matches(pattern, module, project)
    args, cwd, valued = list(command.args), command.cwd, ""
    if command.program == "git":
        options = Options(args, GIT_OPTIONS, in_order=True)
        args, cwd = options.operands, os.path.join(cwd, *options.values("-C"))
        if pattern.operands and not _is_one_of(pattern.operands[0], "".join(args[:1]), cwd, project):
            return False  # what follows another subcommand is its arguments or a message
        valued = "-m --message -e -o"
        if args[:1] in (["checkout"], ["switch"]):
            valued += " -b -B -c -C"
    options = Options(args, valued)
    given = [
        *(name for name, _ in options.given),
        *(arg for arg in args if arg.startswith("-") and "--" not in args[: args.index(arg)]),
    ]

    def has(choice: str) -> bool:
        clustered = len(choice) > 2 and choice[1:].isalpha() and all(f"-{letter}" in given for letter in choice[1:])
        return clustered or any(fnmatchcase(name, choice) for name in (given if choice[0] == "-" else options.operands))

    if any(map(has, pattern.without)) or not all(any(map(has, choices)) for choices in pattern.options):
        return False
    # `rm -r dir/*` takes all that `rm -r dir` would.
    operands = iter((*options.operands, *(glob[:-1] or "." for glob in command.patterns if f"/{glob}".endswith("/*"))))
    return all(any(_is_one_of(choices, word, cwd, project) for word in operands) for choices in pattern.operands)


def _as_module(command: Command) -> Command | None:
    """`python -m pip install` as `pip install`."""
    if command.program not in ("python", "py", "pypy", "pypy3") or "-m" not in command.args[:-1]:
        return None
    start = command.args.index("-m")
    if Options(command.args[:start], "-W -X").operands:  # then `-m` is an option of its script
        return None
    return command.replace(program=command.args[start + 1], argv=command.args[start + 1 :])


def _is_one_of(choices: tuple[str, ...], word: str, cwd: str, project: Project) -> bool:
    return any(
        _holds(word, choice, cwd, project) if choice.startswith(_PLACES) else fnmatchcase(word, choice)
        for choice in choices
    )


def _holds(word: str, place: str, cwd: str, project: Project) -> bool:
    """The word names that place, or a folder above it."""
    path = locate(word, cwd)
    if not path or (os.path.islink(path) and not word.endswith(("/", "/."))):
        return False
    roots = {project.root, project.top_of(cwd)}
    bases = roots if place.startswith("{root}") else {project.home}
    targets = (os.path.realpath(base + place[len("{root}") :]) for base in bases)
    return any(f"{target}/".startswith(os.path.join(os.path.realpath(path), "")) for target in targets)
