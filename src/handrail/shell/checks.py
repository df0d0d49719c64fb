"""Which commands check the work, and of what kind each is."""

from __future__ import annotations

import os

from handrail.model.checks import BUILD, LINT, TESTS, TYPES
from handrail.model.events import Command
from handrail.model.record import Record
from handrail.shell.options import Options

# By language and kind. An entry may name a subcommand, after a `+`.
_PROGRAMS = {
    "python": {
        TESTS: "pytest py.test unittest nose2 trial",
        LINT: "ruff flake8 pylint pyflakes pycodestyle pydocstyle black isort bandit lint-imports",
        TYPES: "mypy pyright basedpyright pytype ty+check pyrefly+check",
    },
    "javascript": {
        TESTS: "jest vitest mocha ava uvu tap tape borp jasmine node+--test tsx+--test bun+test deno+test"
        " playwright+test react-scripts+test",
        LINT: "eslint biome oxlint oxfmt xo standard neostandard prettier stylelint next+lint deno+lint",
        TYPES: "tsc tsgo vue-tsc svelte-check tsd tstyche flow astro+check deno+check",
        BUILD: "vite+build next+build tsup tsdown unbuild rollup webpack",
    },
    "go": {TESTS: "go+test gotestsum", LINT: "go+vet golangci-lint staticcheck revive gofmt", BUILD: "go+build"},
    "rust": {
        TESTS: "cargo+test cargo+nextest",
        LINT: "cargo+clippy cargo+fmt",
        TYPES: "cargo+check",
        BUILD: "cargo+build",
    },
    "elixir": {TESTS: "mix+test", LINT: "mix+credo mix+format", TYPES: "mix+dialyzer", BUILD: "mix+compile"},
    "ruby": {TESTS: "rspec rails+test", LINT: "rubocop standardrb"},
    "php": {TESTS: "phpunit pest", LINT: "phpcs", TYPES: "phpstan psalm"},
    "java": {TESTS: "mvn+test mvnw+test mvn+verify gradle+test gradlew+test", BUILD: "mvn+compile gradlew+build"},
    "dotnet": {TESTS: "dotnet+test", BUILD: "dotnet+build"},
    "swift": {TESTS: "swift+test", BUILD: "swift+build"},
    "": {TESTS: "ctest bats", LINT: "shellcheck markdownlint markdownlint-cli2 actionlint yamllint codespell"},
}
_KNOWN = {
    entry: (kind, language)
    for language, kinds in _PROGRAMS.items()
    for kind, entries in kinds.items()
    for entry in entries.split()
}
# In the name of a script or a task. The first kind that has one of its words decides, so `test:types` checks types.
_WORDS = {
    TYPES: "types typecheck typechecks typing typescript type tsc mypy pyright",
    LINT: "lint lints linter eslint ruff flake8 clippy vet style",
    TESTS: "test tests spec specs e2e unit pytest jest vitest coverage runtests",
    BUILD: "build compile",
}
_TASK_RUNNERS = "npm pnpm yarn bun make gmake just mise task turbo nx rake composer deno tox nox hatch"
_TASK_OPTIONS = "-C -F --filter --prefix --dir --cwd --directory --workspace"
_NO_TASK = "add i install remove rm uninstall up update upgrade why info view show ls list use create init link"
_INTERPRETERS = "sh bash zsh python node tsx ts-node bun ruby"
_NO_RUN = "--help -h --version --collect-only --co --list --listTests --init --no-run --dry-run --showConfig"
_SELECTORS = "-k -m -t -g -run --lf --last-failed --filter -F --grep --package --lib --test --doc --changed --workspace"
_VALUED = "-n -p -j -c -o -W --tb --config --project --reporter --maxfail --timeout -timeout -count -tags --features"
_EVERYTHING = ". ./... run check discover test tests src"
# One of these is in the text of every check.
CUES = (
    "test",
    "lint",
    "check",
    "typ",
    "spec",
    "e2e",
    "unit",
    "build",
    "compile",
    "cov",
    "vet",
    "clippy",
    "tox",
    "style",
)


class Check(Record):
    kind: str
    language: str = ""  # empty for a script or a task, and where the program serves any
    is_whole: bool = True
    is_known: bool = True  # by its program, and not only by a name that somebody gave it


def may_check(line: str) -> bool:
    """Without parsing it."""
    words = map(os.path.basename, line.replace(";", " ").replace("(", " ").split())
    return any(cue in line for cue in CUES) or any(word in _KNOWN or word in ("cargo", "mix", "mvn") for word in words)


def check_of(command: Command) -> Check | None:
    program, *args = bare_words(command)
    if not set(args).isdisjoint(_NO_RUN.split()):
        return None
    if found := _known(program, args):
        return found
    if program in _TASK_RUNNERS.split():
        return _task(program, args)
    operands = [arg for arg in args if not arg.startswith("-")]
    is_interpreted = program in _INTERPRETERS.split() and not {"-c", "-e"} & set(args)
    names = operands[:2] if is_interpreted else [command.argv[0]] if "/" in command.argv[0] else []
    kind = next(filter(None, (kind_named(os.path.basename(name)) for name in names)), "")
    return Check(kind, is_whole=False, is_known=False) if kind else None


def bare_words(command: Command) -> list[str]:
    """Without `python -m`, or a coverage tool around it."""
    words = [command.program, *command.args]
    while words[0] in ("python", "coverage") and "-m" in words[1:-1]:
        words = words[words.index("-m") + 1 :]
    if words[0] in ("c8", "nyc", "pnpm", "yarn", "bun"):
        starts = (at for at, word in enumerate(words[1:], 1) if word in _KNOWN or word in ("node", "npm"))
        start = next(starts, 0)
        return words[start:] if words[0] in ("c8", "nyc") or start == 1 else words
    return words


def kind_named(name: str) -> str:
    words = set("".join(char if char.isalnum() else " " for char in name.lower()).split())
    return next((kind for kind, named in _WORDS.items() if not words.isdisjoint(named.split())), "")


def _known(program: str, args: list[str]) -> Check | None:
    verb = (
        "--test" if "--test" in args and program != "cargo" else next((arg for arg in args if arg[:1] not in "-+"), "")
    )
    entry = next((entry for entry in (f"{program}+{verb}", program) if entry in _KNOWN), None)
    if not entry:
        return None
    rest = [arg for arg in args if arg != verb or entry == program]
    return Check(*_KNOWN[entry], _takes_all(rest))


def _task(program: str, args: list[str]) -> Check | None:
    options = Options(args, _TASK_OPTIONS)
    names = options.operands[:4]
    if names and names[0] in _NO_TASK.split():
        return None
    for name in names:
        if kind := _KNOWN.get(name, (kind_named(name),))[0]:
            is_plain = name.isalpha() or kind != TESTS
            is_whole = is_plain and not options.has(_TASK_OPTIONS) and _takes_all(args[args.index(name) + 1 :])
            return Check(kind, is_whole=is_whole, is_known=False)
    return Check(TESTS, is_known=False) if program == "tox" else None


def _takes_all(args: list[str]) -> bool:
    operands = (word.rstrip("/") for word in Options(args, _VALUED).operands)
    flags = {arg.partition("=")[0] for arg in args if arg != "--workspace"}
    return flags.isdisjoint(_SELECTORS.split()) and set(operands) <= set(_EVERYTHING.split())
