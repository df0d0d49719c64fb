"""Programs that edit files in place."""

from __future__ import annotations

import re

from handrail.shell.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.shell.process import Process


# program: (options of which one is needed to write, options that prevent it, options with a value, operands to skip)
_REWRITERS = {
    "yq": ("-i --inplace --in-place", "", "-o -p -I", 1),
    "sd": ("", "-p --preview", "-f -n", 2),
    "dos2unix": ("", "-i --info -n", "", 0),
    "unix2dos": ("", "-i --info -n", "", 0),
    "prettier": ("-w --write", "", "--config --parser --ignore-path --plugin", 0),
    "eslint": ("--fix", "", "-c --config --ext --rule", 0),
    "black": ("", "--check --diff", "-l -t --config --exclude", 0),
    "isort": ("", "-c --check --check-only --diff", "--settings-path --profile", 0),
    "ruff": ("--fix", "--diff", "--config --select --ignore --exclude", 1),
    "gofmt": ("-w", "", "-r", 0),
    "rustfmt": ("", "--check", "--edition --config --config-path", 0),
    "clang-format": ("-i", "--dry-run -n", "-style --style", 0),
    "shfmt": ("-w --write", "", "-i", 0),
}


def _rewriter(process: Process) -> None:
    needed, preventing, valued, skipped = _REWRITERS[process.name]
    options = Options(process.args, valued)
    words = options.operands[1:] if options.operands[:1] in (["e"], ["eval"]) else options.operands
    if process.name == "ruff" and words[:1] == ["format"]:
        needed, preventing = "", "--check --diff"
    if (not needed or options.has(needed)) and not options.has(preventing):
        for word in words[skipped:]:
            process.rewrite(word, "".join(words[skipped - 1 : skipped]) if skipped else "")


def _sed(process: Process) -> None:
    # BSD sed takes the backup suffix as a word of its own.
    args = [
        arg
        for before, arg in zip(["", *process.args], process.args, strict=False)
        if not (before == "-i" and re.fullmatch(r"(?:\.\w{1,6})?", arg) and not process.kind(arg))
    ]
    options = Options(args, "-e -f -l --expression --file", attached="-i -I")
    scripts, words = options.values("-e --expression"), options.operands
    if not options.has("-e --expression -f --file"):
        scripts, words = words[:1], words[1:]
    script = "\n".join(scripts)
    if options.has("-i -I --in-place"):
        for word in words:
            process.rewrite(word, inserted_by(script), through=options.has("--follow-symlinks"))
    if "w " in script:
        for word in re.findall(r"(?m)(?:^|[;{/$\d])\s*[gp]*w ([\w./-]+)$", script):
            process.write(word)


def inserted_by(script: str) -> str:
    """A script without the patterns that it searches for, which may be a secret that is being removed."""
    script = re.sub(r"(?<![a-zA-Z_])s([/|#,@:!])(?:\\.|(?!\1).){0,4000}+\1", " ", script)
    return re.sub(r"(?m)(?:^|;)\s*/(?:\\.|[^/\n])*+/", " ", script)


def _awk(process: Process) -> None:
    options = Options(process.args, "-F -v -f -i -e --include")
    program, *words = ["", *options.operands] if options.has("-f -e") else options.operands or [""]
    if "inplace" in options.values("-i --include"):
        for word in (word for word in words if "=" not in word):
            process.rewrite(word, through=False)
    if ">" in program:
        for arrows, word in re.findall(
            r'\bprintf?\b(?:"(?:\\.|[^"\\])*+"|[^";{}>\n])*+(>>?)\s*"([^"]+)"\s*(?:[;}\n]|$)', program
        ):
            process.write(word, append=arrows == ">>")


def _line_editor(process: Process) -> None:
    options = Options(process.args, "-c -p -u -S --cmd")
    script = "\n".join(
        (*options.values("-c"), *(word[1:] for word in options.operands if word[:1] == "+"), process.stdin.literal)
    )
    files = [word for word in options.operands if word[:1] not in "+-"]
    for other in re.findall(r"(?m)(?:^|\|) *:?(?:wq?a?|x|xit|write|update)!?(?: +([^\s|]+))? *(?:$|\|)", script):
        for word in [other] if other else files:
            process.rewrite(word, inserted_by(script))


def _patch(process: Process) -> None:
    options = Options(process.args, "-p -i -o -d -r -B -z -F --input --output --directory --strip")
    process = process.within(options.value("-d --directory"))
    if options.has("--dry-run --check -C"):
        return
    if options.has("-R --reverse"):
        process.sweep()
    if words := options.values("-o --output") or options.operands[:1]:
        process.rewrite(words[0], through=False)
    else:
        apply_diff(process, options.value("-p --strip") or "0")


def apply_diff(process: Process, strip: str) -> None:
    """A unified diff on standard input. One in a file is for the check after the call."""
    header = r"(?m)^--- ([^\t\n]+).*\n\+\+\+ ([^\t\n]+).*\n"
    _, *pieces = re.split(header, process.stdin.literal)
    for old, new, hunks in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        old, new = (
            name if name == "/dev/null" else name.split("/", int(strip) if strip.isdigit() else 1)[-1]
            for name in (old, new)
        )
        if new == "/dev/null":
            process.delete(old)
        else:
            added = "".join(re.findall(r"(?m)^\+(.*\n)", hunks))
            process.rewrite(
                old if process.kind(old) and not process.kind(new) and old != "/dev/null" else new, added, through=False
            )
    for old, new in re.findall(r"(?m)^rename from (.+)\nrename to (.+)", process.stdin.literal):
        process.copy(old, new, through=False)
        process.delete(old, moved=True)


def _apply_patch(process: Process) -> None:
    from handrail.shell.patch import read_patch

    for change in read_patch(process.args[0] if process.args else process.stdin.text()):
        details = {key: value for key, value in vars(change).items() if key not in ("path", "source")}
        process.change(change.path, source=change.source and process.path(change.source), **details)


HANDLERS = {
    **dict.fromkeys(_REWRITERS, _rewriter),
    **dict.fromkeys(("sed", "gsed"), _sed),
    **dict.fromkeys(("awk", "gawk", "mawk"), _awk),
    **dict.fromkeys("ed ex vi vim nvim".split(), _line_editor),
    "patch": _patch,
    **dict.fromkeys(("apply_patch", "applypatch"), _apply_patch),
}
