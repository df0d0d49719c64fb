"""What a command is aimed at, so that two spellings of one attempt can be told from two attempts."""

from __future__ import annotations

import os
import re
from itertools import pairwise

from handrail.model.events import UNKNOWN, Command
from handrail.model.record import Record
from handrail.shell.options import Options
from handrail.shell.purpose import FETCH_OPTIONS, FETCHERS
from handrail.shell.wrappers import SHELLS

_INTERPRETERS = SHELLS | frozenset("python node ruby perl php tsx ts-node source .".split())
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_ALIASES = {"i": "install", "t": "test", "py.test": "pytest", "gmake": "make"}

# Options whose value picks what is run, and so belongs to the target.
_SELECTORS = (
    "--filter --workspace --package --project --manifest-path --file --config --target --test --bin --example --grep"
    " --testNamePattern --tests --command --eval --execute"
)
_FOLDERS = "--prefix --cwd --dir --directory"

# program: (its other selectors, its options whose value is beside the point). Any other option of these takes none.
_TOOLS = {
    "git": ("", "-c -m --message -F --depth"),
    "make": ("-f", "-j --jobs -l"),
    "npm": ("-w -t", "--loglevel --registry --reporter --cache"),
    "pnpm": ("-F -t", "--loglevel --registry --reporter"),
    "yarn": ("-t", "--registry --network-timeout"),
    "bun": ("-t -e", "--timeout"),
    "cargo": ("-p", "-j --jobs --color --features --profile --message-format"),
    "go": ("-run -bench", "-tags -timeout -count -o -p -ldflags -coverprofile -parallel"),
    "pytest": ("-k -m", "-n -p -W -o -c -r --tb --maxfail --timeout --color --log-level --durations --cov --rootdir"),
    "pip": ("-r -e", "-i --index-url --extra-index-url --timeout --trusted-host --retries"),
    "docker": ("-f", "-t --tag --build-arg --platform --progress -e --env -p -v --name --network -u -w"),
    "kubectl": ("-f -k -n --namespace --context", "-o --output --timeout -v"),
    "mvn": ("-pl -f", "-D -T -P"),
    "terraform": ("-chdir -target", "-var -var-file -out"),
    "psql": ("-c -f -h -d", "-U -p -v"),
    "ssh": ("", "-o -i -p -l"),
    "scp": ("", "-o -i -P"),
    **dict.fromkeys(("jest", "vitest", "playwright"), ("-t -g", "--reporter --maxWorkers --workers --timeout")),
    **dict.fromkeys(
        "uv poetry gradle gradlew dotnet gh helm apt apt-get brew bundle rake just mise mix".split(), ("", "")
    ),
}
_SWITCHES = "--force --verbose --debug --quiet --yes --all --retry --fix --check --watch --release --strict"


class Target(Record):
    folder: str
    words: tuple[str, ...]
    code: str = ""  # what it is given to run or write, inline or on standard input

    def __str__(self) -> str:
        return " ".join(self.words).replace(UNKNOWN, "…")


def target_of(command: Command) -> Target:
    name, args = _ALIASES.get(command.program, command.program), list(command.args)
    code = command.stdin or ""
    if name in FETCHERS and (host := _host(args)):
        return Target("", (host,))
    if name in _INTERPRETERS:
        options = Options(args, "-c -e -m -W -X -r -I --require --import --loader --eval", in_order=True)
        if "-m" in args and name == "python":
            name, *args = args[args.index("-m") + 1 :] or [name]
        elif inline := options.value("-c --eval" if name in SHELLS else "-c -e --eval"):
            return Target(command.cwd, (name, "(inline code)"), inline)
        elif options.operands and options.operands[0] != "-":
            script, *args = options.operands
            name = os.path.join(".", script)
    elif "/" in command.argv[0] and not re.search(r"(?:^|/)\.?bin/[^/.]+$", command.argv[0]):
        name = command.argv[0]
    if name == "docker-compose":
        name, args = "docker", ["compose", *args]
    folder, words = _operands(os.path.basename(name), args, command)
    if "/" in name:
        name = os.path.relpath(os.path.join(command.cwd, name), folder)
    return Target(folder, (name, *words), code)


def _host(args: list[str]) -> str | None:
    operands = Options(args, FETCH_OPTIONS).operands
    url = next((arg for arg in args if re.match(r"https?://", arg)), operands[-1] if operands else "")
    match = re.match(r"(?:\w+://)?(?:[^/@]*@)?([^/?#]+)", url)
    return match[1].lower() if match and UNKNOWN not in match[1] else None


def _operands(name: str, args: list[str], command: Command) -> tuple[str, list[str]]:
    """The folder that a program works in, and the arguments that say on what."""
    own_selectors, ignored = _TOOLS.get(name, ("", ""))
    selectors = f"{_SELECTORS} {own_selectors}"
    folders = _FOLDERS
    if name in ("git", "make", "pnpm", "go"):
        folders += " -C"
    if name not in _TOOLS:
        # An unknown long option probably takes the plain word after it.
        longs = [arg for arg, after in pairwise(args) if arg.startswith("--") and re.fullmatch(r"\w[\w-]*", after)]
        ignored = " ".join(arg for arg in longs if arg not in _SWITCHES.split() and not arg.startswith("--no-"))
    args = [arg for arg in args if arg != "--" and not (name == "go" and arg in ("-race", "-cover", "-short"))]
    options = Options(args, f"{selectors} {folders} {ignored}")
    folder = os.path.normpath(os.path.join(command.cwd, *options.values(folders)))
    words = [
        _relative(word, folder)
        for word in options.operands
        if not word.isdigit() or name not in _INTERPRETERS | {"make"}
    ]
    words = [word for word in words if word != "." and not (name == "make" and "=" in word)]
    if name in _PACKAGE_MANAGERS:
        words = words[1:] if words[:1] in (["run"], ["run-script"]) else words
        words[:1] = [_ALIASES.get(word, word) for word in words[:1]]
    if name == "git" and words[:1] in (["push"], ["pull"], ["fetch"], ["commit"]):
        words = words[:1]
    picked = options.values(selectors) + Options(command.wrappers, "--package --project --workspace -w --with").values(
        "--package --project --workspace -w --with"
    )
    return folder, words + sorted(filter(None, picked))


def _relative(word: str, folder: str) -> str:
    if "/" not in word or "://" in word or " " in word:
        return word
    return os.path.normpath(word).removeprefix(os.path.join(folder, ""))
