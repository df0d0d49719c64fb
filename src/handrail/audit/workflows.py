"""Gates that no workflow runs, and checks that cannot fail."""

import os
import re
from collections.abc import Iterator

from handrail.audit.flaws import Flaw
from handrail.audit.references import line_of
from handrail.gates.catalogue import Catalogue, Reach
from handrail.gates.snippets import Snippet
from handrail.model.context import Environment
from handrail.model.events import Command
from handrail.model.settings import Gate
from handrail.repo.project import POLICY_FILE
from handrail.shell.entrypoints import entrypoint
from handrail.shell.options import Options
from handrail.shell.purpose import SCAFFOLDING
from handrail.shell.walk import read_script

_CHECKERS = frozenset(
    "pytest unittest tox nox mypy pyright flake8 pylint ruff bandit pre-commit lint-imports jest vitest mocha eslint"
    " tsc biome playwright rspec rubocop phpunit phpstan shellcheck golangci-lint ctest actionlint".split()
)
_RUNNERS = frozenset("go cargo dotnet mvn mvnw gradle gradlew mix swift deno bun node just task rake composer".split())
_CHECK_WORD = re.compile(r"(?i)(?:^|[^a-z])(?:tests?|lint|(?:type)?checks?|verify|validate|vet|clippy|e2e)(?:$|[^a-z])")
_NEVER_FAILS = ("--exit-zero", "--no-fail", "--issues-exit-code=0", "--exit-code=0", "--soft-fail")
_HARMLESS = ("true", ":", "echo", "printf")


def is_run(gate: Gate, reach: Reach, catalogue: Catalogue) -> bool:
    calls = [_words(command) for command in reach.commands]
    for words in (words for words in calls if words[0] == "handrail"):
        verb, *names = Options(words[1:], "--shard --commit").operands or [""]
        is_named = not names or gate.name in names or f"gate.{gate.name}" in names
        if (verb in ("gate", "prove") and is_named) or (verb == "check" and "commit" in gate.when):
            return True

    def is_covered(text: str, folder: str, depth: int) -> bool:
        """Each command is run as it stands, or else all that it runs in turn is."""
        for command in read_script(text, os.path.normpath(os.path.join(catalogue.top, folder)), catalogue.env).commands:
            if command.program not in SCAFFOLDING and not any(_covers(call, _words(command)) for call in calls):
                bodies = list(catalogue.bodies(entry, command.cwd)) if depth and (entry := entrypoint(command)) else []
                if not bodies or not all(is_covered(body.text, body.folder, depth - 1) for body in bodies):
                    return False
        return True

    return is_covered(gate.run, "", 3)


def toothless(reach: Reach, gates: list[Gate], env: Environment) -> Iterator[Flaw]:
    own = [_words(command) for gate in gates for command in read_script(gate.run, "/", env).commands]
    own = [words for words in own if words[0] not in SCAFFOLDING]
    for snippet, commands in reach.scripts.items():
        checks = [at for at, command in enumerate(commands) if _is_check(command) or _words(command) in own]
        if snippet.is_tolerated and (checks or (not snippet.text and _is_check_title(snippet.title))):
            what = " ".join(commands[checks[0]].argv) if checks else snippet.title
            yield Flaw("cannot fail", snippet.file, snippet.line, f"`{what}` cannot fail: continue-on-error is set")
            continue
        for at in checks:
            if cause := _swallowed(at, commands, snippet):
                words = commands[at].argv
                yield Flaw(
                    "cannot fail",
                    snippet.file,
                    line_of(snippet, " ".join(words[:2])),
                    f"`{' '.join(words)}` cannot fail: {cause}",
                )


def as_snippet(gate: Gate, file: str, text: str) -> Snippet:
    before = re.split(rf"gate\.[\"']?{re.escape(gate.name)}\b", text)[0]
    return Snippet(file, before.count("\n") + 1, gate.run, pipefail=False)


def _swallowed(at: int, commands: tuple[Command, ...], snippet: Snippet) -> str | None:
    """Why the exit status of one command is lost."""
    if re.search(r"\$\?|\$\{?PIPESTATUS", snippet.text):
        return None  # it is looked at by hand
    if flag := next((word for word in commands[at].args if word in _NEVER_FAILS), None):
        return f"`{flag}` hides its findings"
    if commands[at].then == "|" and not snippet.pipefail and "pipefail" not in snippet.text:
        last = next(
            command for command in (*commands[at:], commands[-1]) if command.then != "|" or command is commands[-1]
        )
        if last.program in ("tee", "cat", "tail", "head", "sed", "sort"):
            return f"its status is lost in the pipe to {last.program}; use `set -o pipefail`"
    end = next(
        (index for index in range(at, len(commands)) if commands[index].then not in ("|", "&&")), len(commands) - 1
    )
    later = commands[end + 1 :]
    if any(command.program == "false" or (command.program == "exit" and command.args != ("0",)) for command in later):
        return None
    if commands[end].then == "||" and later and later[0].program in (*_HARMLESS, "exit"):
        rest_of_line = re.search(r"\|\|\s*(true|:|exit 0|echo|printf)", snippet.text)
        is_makefile = snippet.file.lower().endswith(("makefile", ".mk"))
        in_make = " or a leading `-`" if is_makefile else ""
        return f"`|| {rest_of_line[1]}`{in_make} hides its status" if rest_of_line else None
    stops_on_error = not snippet.file.endswith(("package.json", POLICY_FILE)) or "set -" in snippet.text
    if not stops_on_error and later and all(command.program in (*_HARMLESS, "exit") for command in later):
        return f"the `{later[-1].program}` after it hides its status"
    switches = [command.args[0] for command in commands[:at] if command.program == "set" and command.args]
    if later and any(re.match(r"\+\w*e", switch) for switch in switches[-1:]):
        return "`set +e` hides its status"
    return None


def _is_check(command: Command) -> bool:
    program, *args = _words(command)
    if program == "handrail":
        return args[:1] in (["gate"], ["prove"], ["check"], ["audit"], ["db"])
    if program in _CHECKERS:
        mends = {"--fix", "--write", "--version", "install", "autoupdate", "clean"} & set(args)
        return not mends and (args[:1] != ["format"] or "--check" in args)
    if entry := entrypoint(command):
        return any(_CHECK_WORD.search(os.path.basename(name)) for name in entry.names)
    return (program in _RUNNERS and any(map(_CHECK_WORD.search, args[:2]))) or "--check" in args


def _is_check_title(title: str) -> bool:
    return bool(_CHECK_WORD.search(title)) and not re.search(
        r"(?i)upload|report|publish|comment|cache|check ?out", title
    )


def _words(command: Command) -> list[str]:
    """A command without the differences that make none: `python -m`, its program's folder, `npm run`."""
    if (entry := entrypoint(command)) and entry.kind == "package":
        return (
            list(command.args[command.args.index(entry.names[0]) :])
            if entry.names[0] in _CHECKERS
            else ["npm", *entry.names]
        )
    if command.program == "python" and "-m" in command.args[:-1]:
        return list(command.args[command.args.index("-m") + 1 :])
    if entry and entry.kind == "script" and entry.names[0] != command.argv[0]:
        return [os.path.basename(entry.path), *command.args[command.args.index(entry.names[0]) + 1 :]]
    return [command.program, *command.args]


def _covers(call: list[str], wanted: list[str]) -> bool:
    """The same program, on at least the same operands. Flags make no difference, and a checker given none takes all."""
    given, needed = (
        {os.path.normpath(word) for word in words[1:] if not word.startswith("-")} for words in (call, wanted)
    )
    is_whole = call[0] in _CHECKERS and given <= {".", "check"} and ("check" in given) == ("check" in needed)
    return call[0] == wanted[0] and (needed - {"."} <= given or is_whole)
