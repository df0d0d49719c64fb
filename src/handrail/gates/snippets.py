"""Shell text that a project holds, and the steps of its GitHub workflows."""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from handrail.model.verdicts import UserError

WORKFLOWS = ("/.github/workflows/*.yml", "/.github/workflows/*.yaml", "/.github/actions/**/action.y*ml")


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


def read_workflow(top: Path, name: str) -> list[Snippet]:
    """A step that uses an action has no text."""
    try:
        root = yaml.compose(text := read_utf8(top, name), yaml.SafeLoader)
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


def read_utf8(top: Path, name: str) -> str:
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
