"""Programs that only run another program."""

from __future__ import annotations

import os

from handrail.shell.options import Options

SHELLS = frozenset("sh bash zsh dash ksh ash".split())

_UV = (
    "--with --with-editable --with-requirements --python -p --extra --group --only-group --no-group --package"
    " --project --directory --env-file --from --index"
)

# wrapper: the options that take a value
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --chdir",
    "doas": "-u -C",
    "env": "-u -C -P --unset --chdir",
    "timeout": "-s -k --signal --kill-after",
    "gtimeout": "-s -k --signal --kill-after",
    "time": "-f -o --format --output",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "flock": "-w -E --timeout",
    "exec": "-a",
    "xvfb-run": "-n -s -e -f",
    "caffeinate": "-t -w",
    "dotenv": "-e -f -c -v",
    "npx": "-p --package -w --workspace",
    "npm exec": "--package -w --workspace",
    "uv run": _UV,
    "uvx": _UV,
    "pipx run": "--spec --python",
    "conda run": "-n -p --name --prefix",
    **dict.fromkeys("nohup command builtin setsid unbuffer busybox cross-env bunx pnpx".split(), ""),
    **dict.fromkeys((f"{tool} run" for tool in "poetry pipenv pdm rye pixi".split()), ""),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bundle exec", "mise exec"), ""),
}
_LEADING_OPERAND = ("timeout", "gtimeout", "flock")
_CHDIR = {"env": "-C --chdir", "sudo": "-D --chdir", "uv run": "--directory"}


def program_name(path: str) -> str:
    """`/usr/bin/python3.12` is `python`, and `prisma@6` is `prisma`."""
    name = os.path.basename(path)
    name = name.partition("@")[0] or name
    base = name.rstrip("0123456789.")
    return base if base in ("python", "pip") else name


def is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.removesuffix("+").isidentifier()


def unwrap(argv: list[str]) -> tuple[list[str], str | None] | None:
    """The command that a wrapper runs and the folder that it moves to, or None if this is no wrapper."""
    name, args = program_name(argv[0]), argv[1:]
    if args and f"{name} {args[0]}" in _WRAPPERS:
        name, args = f"{name} {args[0]}", args[1:]
    if name not in _WRAPPERS:
        return None
    options = Options(args, _WRAPPERS[name], in_order=True)
    inner = options.operands
    if name in _LEADING_OPERAND:
        inner = inner[1:]
    while inner and (is_assignment(inner[0]) or inner[0] in ("-", "--")):
        inner = inner[1:]
    if not inner or (name == "command" and options.has("-v -V")):
        return None
    if name == "flock" and inner[0] == "-c":
        inner = ["sh", *inner]
    return inner, options.value(_CHDIR.get(name, ""))
