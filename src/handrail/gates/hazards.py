"""Whether a command is fit to run unasked. All that it comes down to must be known to check, and do nothing else."""

import os
import re

from handrail.gates.catalogue import Reach
from handrail.model.events import UNKNOWN, Command
from handrail.repo.files import is_within, read_text
from handrail.shell import purpose
from handrail.shell.checks import bare_words, check_of
from handrail.shell.entrypoints import entrypoint

_WATCHES = ("--watch", "--watchAll", "--ui", "--open", "--looponfail", "--serve")
_REWRITES = (
    *("--fix", "--fix-only", "--write", "--apply", "--apply-unsafe", "--unsafe-fixes", "--in-place", "--autocorrect"),
    *("--update", "-update", "--updateSnapshot", "--update-snapshots", "--snapshot-update", "--test-update-snapshots"),
)
# The same, in words that mean something else to other programs.
_OWN_WORDS = {
    "vitest": ("-w", "-u", "watch", "dev"),
    "jest": ("-u",),
    "rubocop": ("-a", "-A"),
    **dict.fromkeys(("ava", "mocha", "tsc", "tsgo", "vue-tsc", "pyright", "gofmt", "prettier", "ruff"), ("-w", "-u")),
}
FORMATTERS = ("black", "isort", "prettier", "oxfmt", "gofmt", "ruff format", "cargo fmt", "mix format", "biome format")
_ONLY_COMPARES = {"--check", "--check-only", "--check-formatted", "--diff", "--list-different", "-l", "-c", "-d"}
_HARMLESS = ("export", "unset", "local", "coverage", "c8", "nyc", *purpose.SCAFFOLDING)
_FILE_TOOLS = ("mkdir", "touch", "rm", "rimraf", "cp")
_BAD_NAME = re.compile(
    r"(?i)(?<![a-z])(deploy|publish|release|upload|push|watch|fix|migrate|seed|reset|prod|e2e)(?![a-z])"
)
_BAD_TEXT = re.compile(
    r"(?i)\b(deploy|publish|upload|rsync|scp|ssh|curl|git\W+push)|--(watch|fix|write)\b|watch(File)?\("
)


def is_fit(reach: Reach, top: str) -> bool:
    starters = (command for command in reach.commands if command not in reach.programs)
    if any(_BAD_NAME.search(word) for command in starters for word in command.argv):
        return False
    outputs = (path for command in reach.commands for path in command.outputs if not path.startswith("/dev/"))
    return all(is_within(path, top) for path in outputs) and all(_is_fit(command, top) for command in reach.programs)


def unfit_words(command: Command) -> list[str]:
    """Those that make a check watch or rewrite."""
    program, *args = bare_words(command)
    flags = (*_WATCHES, *_REWRITES, *_OWN_WORDS.get(program, ()))
    return [arg for arg in args if arg.partition("=")[0] in flags and not arg.endswith("=false")]


def is_formatter(command: Command) -> bool:
    words = bare_words(command)
    return words[0] in FORMATTERS or " ".join(words[:2]) in FORMATTERS


def _is_fit(command: Command, top: str) -> bool:
    if {"sudo", "doas"} & set(command.wrappers) or not is_within(command.cwd, top):
        return False
    check, entry = check_of(command), entrypoint(command)
    if check and check.is_known:
        only_compares = not is_formatter(command) or not _ONLY_COMPARES.isdisjoint(command.args)
        return only_compares and not unfit_words(command) and "playwright" not in command.argv
    if entry and entry.kind == "script":
        text = read_text(entry.path) if is_within(entry.path, top) else ""
        is_plain = not any(map(_BAD_NAME.search, command.argv)) and not unfit_words(command)
        return bool(text) and is_plain and not _BAD_TEXT.search(text or "")
    if command.program in _FILE_TOOLS:
        return all(
            UNKNOWN not in arg and is_within(os.path.normpath(os.path.join(command.cwd, arg)), top)
            for arg in command.args
        )
    is_reader = purpose.only_looks(command) and not command.polled and command.program not in purpose.FETCHERS
    return bare_words(command)[0] in _HARMLESS or is_reader
