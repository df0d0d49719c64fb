"""Which secrets a command line would print, and whether they could still be recognised then."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from handrail.masking import ENCODERS, OPENING
from handrail.masking.marks import masked, names_marked_in
from handrail.model.events import UNKNOWN, BeforeCall, Command
from handrail.model.record import Record
from handrail.model.views import Views
from handrail.packs import VAULTS
from handrail.packs.carriers import runs_in
from handrail.packs.harms import harms_of
from handrail.shell.options import Options

_GREPS = ("grep", "egrep", "fgrep", "rg")
# Any other program is taken to use what it is given, and not to print it.
_PRINTERS = "cat bat head tail nl tac less more strings sort uniq tee column paste diff cut sed awk gawk tr jq yq gzip"
_LISTS_VARIABLES = ("env", "printenv", "set", "export", "export -p", "declare -p", "declare -x")
_DROPS_VALUES = {
    "cut": r"-f ?1(?: |$)|-c ?1?-[1-7]\b",
    "awk": r"^(?!.*(?<!length\()\$(?:[02-9]|NF)).*print.*(?:\$1|length)",
    "sed": r"s(.)[=:] ?\.[*+]\$?\1(?!.*&)",
    "jq": r"\b(?:keys|keys_unsorted|length|has)\b|\.(?:metadata|[Nn]ame|ARN|Version\w*)\b",
    "head": r"-c ?[1-7]\b",
    "tail": r"-c ?[1-7]\b",
    "od": r"-N ?[1-7]\b",
    "xxd": r"-l ?[1-7]\b",
    "hexdump": r"-n ?[1-7]\b",
}
_INTERPRETERS = ("python", "node", "bun", "ruby")
_PRINT, _COUNT = r"(?:\bprint\b|\bputs\b|console\.log|^-p )[^\n;]*", r"\blen\(|\.length|\.split\(| in open\("
_SAME_AS = {"gawk": "awk", "yq": "jq"}


class Exposure(Record):
    evidence: str
    is_recognised: bool  # so it can be masked afterwards
    advice: str = ""


class _Flow(Record):
    """What passes down a pipe."""

    lines: tuple[str, ...] = ()  # those with a secret, which is masked
    vault: Exposure | None = None
    encoder: str = ""


def exposures(event: BeforeCall, views: Views) -> Iterator[Exposure]:
    if event.call.command is None:
        return _printed(_Flow(tuple(line for path in event.call.reads for line in _secret_lines(path, views))))
    return _of_a_line(event, views)


def _of_a_line(event: BeforeCall, views: Views) -> Iterator[Exposure]:
    fetched = {
        harm.argv: Exposure(harm.evidence, harm.rule.is_recognised, harm.rule.advice)
        for harm in harms_of(event, [VAULTS], views)
    }
    flow = substituted = _Flow()
    line = (event.call.command or "").replace("$(<", "$(cat <")
    commands = [run.command for run in runs_in(line, event.origin.cwd, views.files)]
    copies = {change.path: change.source for change in event.call.changes if change.source}
    for command, following in zip(commands, (*commands[1:], None), strict=False):
        if vault := fetched.get(command.argv):
            flow = _Flow(vault=vault)
        elif command.program in ("echo", "printf") and any(UNKNOWN in arg for arg in command.args):
            flow = _Flow() if "${#" in line else substituted
        elif command.program in _INTERPRETERS:
            flow = _printed_by_code(command, views)
        else:
            flow = _through(command, flow if command.piped else _Flow(), copies, views)
        if command.silent:
            flow = _Flow()
        elif following and following.piped:
            continue
        elif command.captured:
            substituted = flow
        else:
            yield from _printed(flow)


def _printed(flow: _Flow) -> Iterator[Exposure]:
    through = f" through `{flow.encoder}`" if flow.encoder else ""
    if flow.vault:
        yield flow.vault.replace(is_recognised=flow.vault.is_recognised and not flow.encoder)
    elif flow.lines:
        names = ", ".join(list(dict.fromkeys(names_marked_in("".join(flow.lines))))[:5])
        yield Exposure(f"it would print {names}{through}", not flow.encoder)


def _printed_by_code(command: Command, views: Views) -> _Flow:
    code = "\n".join((" ".join(command.args), command.stdin or ""))
    for statement in (each for each in re.findall(_PRINT, code) if "read" in each and not re.search(_COUNT, each)):
        paths = (os.path.join(command.cwd, name) for name in re.findall(r"""['"]([\w./-]+)['"]""", statement))
        if lines := tuple(line for path in paths for line in _secret_lines(os.path.normpath(path), views)):
            return _Flow(lines, encoder=command.program if re.search(r"b64|base64|btoa|hex", statement) else "")
    return _Flow()


def _through(command: Command, flow: _Flow, copies: dict[str, str], views: Views) -> _Flow:
    program, args = _SAME_AS.get(command.program, command.program), command.args
    is_encoder = program in ENCODERS and (program != "openssl" or args[:1] in (("base64",), ("enc",)))
    if program in ("echo", "printf", "printenv", "env", "set", "export", "declare"):
        return _Flow(tuple(_variables(command, views)))
    if not (is_encoder or program in (*_GREPS, *_PRINTERS.split())):
        return _Flow()
    if program in _DROPS_VALUES and re.search(_DROPS_VALUES[program], " ".join(args)):
        return _Flow()
    paths = (os.path.normpath(os.path.join(command.cwd, name)) for name in (*args[:200], *command.inputs))
    lines = (*flow.lines, *(line for path in paths for line in _secret_lines(copies.get(path, path), views)))
    flow = flow.replace(lines=(*lines, *_mentioned(command.stdin or "", views)))
    if is_encoder:
        return flow.replace(encoder=program)
    return _matching(flow, args) if program in _GREPS else flow


def _secret_lines(path: str, views: Views) -> list[str]:
    if not views.secrets.is_source(path):
        return []
    text = views.files.read(path) or ""
    return [line for line in masked(text, views.secrets.masks_for(text, [path])).splitlines() if OPENING in line]


def _variables(command: Command, views: Views) -> Iterator[str]:
    if " ".join((command.program, *command.args)) in _LISTS_VARIABLES:
        yield from _mentioned(
            " ".join(f"${name}" for name in views.secrets.names() if views.files.variable(name)), views
        )
    elif command.program in ("echo", "printf", "printenv"):
        yield from _mentioned(" ".join(f"{'$' * (command.program == 'printenv')}{arg}" for arg in command.args), views)


def _mentioned(text: str, views: Views) -> list[str]:
    """A variable that the line does not set reads as `$NAME` here."""
    names = [name for name in re.findall(r"\$(\w+)", text) if name in views.secrets.names()]
    return [f"{name}={OPENING}{name}]" for name in names]


def _matching(flow: _Flow, args: tuple[str, ...]) -> _Flow:
    options = Options(args, "-e --regexp -m --max-count -A -B -C -g --glob -f")
    if options.has("-c -q -l -L --count --quiet --files-with-matches"):
        return _Flow()
    pattern = "|".join(options.values("-e --regexp") or options.operands[:1]).replace("\\|", "|")
    if options.has("-A -B -C -f -F") or "[:" in pattern:
        return flow
    try:
        search = re.compile(pattern, re.I if options.has("-i --ignore-case") else 0).search
    except re.error:
        return flow
    matches = ((line, search(line)) for line in flow.lines)
    if options.has("-o --only-matching"):
        return flow.replace(lines=tuple(match[0] for _, match in matches if match and OPENING in match[0]))
    return flow.replace(lines=tuple(line for line, match in matches if bool(match) != options.has("-v --invert-match")))
