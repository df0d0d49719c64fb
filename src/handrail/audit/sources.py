"""The commands that documents and GitHub workflows hold, with their lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

from handrail.model.context import Environment
from handrail.model.verdicts import UserError
from handrail.shell.walk import read_script

_SKIP = re.compile(r"<!--\s*handrail:\s*skip\b")
_SESSIONS = ("console", "shell-session", "sh-session", "shellsession")
_SHELLS = ("", "sh", "bash", "shell", "zsh")
_HEREDOC = re.compile(r"(?<!<)<<-?\s*(['\"]?)([A-Za-z_]\w*)\1")


@dataclass(frozen=True)
class Snippet:
    """Shell text, and where it stands."""

    file: str
    line: int
    text: str
    folder: str = ""  # where it runs, from the root
    is_inline: bool = False
    shown: list[str] | None = None  # the output under it, in a console block
    pipefail: bool = True
    is_tolerated: bool = False  # by `continue-on-error`, with no later step that looks at its outcome
    title: str = ""


def read_document(top: Path, name: str, env: Environment) -> list[Snippet]:
    snippets: list[Snippet] = []
    is_skipped = False
    for token in MarkdownIt().enable("table").parse(_read(top, name)):
        line = token.map[0] + 1 if token.map else 1
        language = re.split(r"[\s{,]", token.info.strip().lower())[0]
        if token.type in ("fence", "code_block") and not is_skipped:
            first = line + 1 if token.type == "fence" else line
            if language in _SESSIONS:
                snippets += _session(name, first, token.content, env)
            elif language in _SHELLS and re.search(r"(?m)^\$ ", token.content):
                snippets += [Snippet(name, each.line, each.text) for each in _session(name, first, token.content, env)]
            elif language in _SHELLS:
                snippets.append(Snippet(name, first, token.content, is_inline=not language))
        for child in (token.children or ()) if not _SKIP.search(token.content) else ():
            if child.type in ("softbreak", "hardbreak"):
                line += 1
            if child.type == "code_inline":
                snippets.append(Snippet(name, line, child.content.removeprefix("$ "), is_inline=True))
        is_skipped = token.type == "html_block" and bool(_SKIP.search(token.content))
    return snippets


def _session(name: str, first: int, text: str, env: Environment) -> Iterator[Snippet]:
    """Commands follow `$ `. One goes on after a backslash, to the end of its heredoc, and on lines after `> `."""
    lines = text.splitlines()
    index = 0
    while index < len(lines):
        start, index = index, index + 1
        if not lines[start].startswith("$ "):
            continue
        command = [lines[start][2:]]
        while index < len(lines) and _goes_on(command, lines[index], env):
            command.append(re.sub(r"^> ?", "", lines[index]) if lines[start + 1].startswith(">") else lines[index])
            index += 1
        end = next((at for at in range(index, len(lines)) if re.match(r"\$( |$)", lines[at])), len(lines))
        yield Snippet(name, first + start, "\n".join(command), shown=lines[index:end])
        index = end


def _goes_on(command: list[str], following: str, env: Environment) -> bool:
    text = "\n".join(command)
    if any(end not in map(str.strip, command[1:]) for _, end in _HEREDOC.findall(text)):
        return True
    # npm starts its output with `> ` too, so that alone is no sign.
    return text.rstrip().endswith(("\\", "|", "&&")) or (
        following.startswith(">") and not read_script(text, "/", env).complete
    )


def read_workflow(top: Path, name: str) -> list[Snippet]:
    """A step that uses an action has no text."""
    try:
        root = yaml.compose(text := _read(top, name), yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise UserError(f"{name}, line {mark.line + 1 if mark else 1}: not valid YAML: {problem}.") from None
    snippets = []
    for job in _table(_table(root).get("jobs")).values() or [_table(root).get("runs")]:  # or a composite action
        steps = _table(job).get("steps")
        defaults = _run_defaults(root) | _run_defaults(job)
        for step in steps.value if isinstance(steps, yaml.SequenceNode) else ():
            keys = defaults | _table(step)
            run, shell = keys.get("run"), _text(keys.get("shell"))
            if not re.match(r"$|(ba|z)?sh\b", shell) or _text(keys.get("if")) == "false":
                continue
            is_tolerated = any(_is_true(_table(node).get("continue-on-error")) for node in (job, step))
            line = (run or step).start_mark.line + 1
            if getattr(run, "style", None) in ("|", ">"):
                line += 1  # the text of a block starts below its marker
            snippets.append(
                Snippet(
                    name,
                    line,
                    _without_expressions(_text(run)),
                    folder=_without_expressions(_text(keys.get("working-directory"))),
                    pipefail=shell == "bash" or "pipefail" in shell,  # the default shell is bash without it
                    is_tolerated=is_tolerated and f"steps.{_text(keys.get('id'))}.outcome" not in text,
                    title=_text(keys.get("name")) or _text(keys.get("uses")),
                )
            )
    return snippets


def _read(top: Path, name: str) -> str:
    try:
        return (top / name).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{name}: this is not UTF-8 text; save the file as UTF-8.") from None


def _table(node: yaml.Node | None) -> dict[str, yaml.Node]:
    return {_text(key): value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}


def _text(node: yaml.Node | None) -> str:
    return str(node.value) if isinstance(node, yaml.ScalarNode) else ""


def _is_true(node: yaml.Node | None) -> bool:
    return _text(node).strip("${} ").lower() == "true"


def _run_defaults(node: yaml.Node | None) -> dict[str, yaml.Node]:
    return _table(_table(_table(node).get("defaults")).get("run"))


def _without_expressions(text: str) -> str:
    return re.sub(r"\$\{\{.*?\}\}", "$GITHUB_EXPRESSION", text)
