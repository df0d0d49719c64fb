"""Claude Code as a crew's agent: how to start it without a person, and how to read its report."""

import json
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress

from handrail.hosts.adapter import AgentReport
from handrail.model.context import Environment
from handrail.model.events import UNKNOWN
from handrail.model.record import Json
from handrail.shell.walk import read_script

# The last four let it take back what a block or a rejection names.
_ALWAYS = ("handrail", "git add", "git commit", "git restore", "git rm", "git mv", "git reset --soft")


def arguments(commands: Iterable[str], budget: float, env: Environment) -> list[str]:
    """Headless, acceptEdits can neither run tests nor commit, so `commands` are allowed by name."""
    prefixes = list(_ALWAYS)
    for text in commands:
        parts = (shlex.join((*command.wrappers, *command.argv)) for command in read_script(text, "/", env).commands)
        prefixes += [text.removesuffix(":*").removesuffix(" *"), *parts]
    # Such characters would end a rule early, or mean something within it.
    rules = [f"Bash({prefix}:*)" for prefix in dict.fromkeys(prefixes) if not re.search(f"[()\n{UNKNOWN}]", prefix)]
    options = ["--print", "--verbose", "--output-format", "stream-json", "--permission-mode", "acceptEdits"]
    return [*options, "--max-budget-usd", f"{budget:.4f}", "--allowedTools", *rules]


def read_report(output: str) -> AgentReport | None:
    """None if the output is not Claude Code's."""
    rows: list[Json] = []
    for line in output.split("\n"):
        with suppress(ValueError):
            rows += [json.loads(line)] if line.startswith("{") else []
    results = [row for row in rows if row.get("type") == "result"]
    if not results:
        return AgentReport("", trouble="outage") if rows and rows[-1].get("subtype") == "api_retry" else None
    last, message = results[-1], str(results[-1].get("result") or results[-1].get("subtype") or "")
    denials = (denial for result in results for denial in result.get("permission_denials") or ())
    denied = tuple(dict.fromkeys(map(_denial, denials)))
    return AgentReport(message, float(last.get("total_cost_usd") or 0), denied, _trouble(last, message))


def _denial(denial: Json) -> str:
    given = denial.get("tool_input") or {}
    return f"{denial.get('tool_name')}({given.get('command') or given.get('file_path') or ''})"


def _trouble(result: Json, message: str) -> str:
    status = result.get("api_error_status") or 0
    if "budget" in str(result.get("subtype")):
        return "budget"
    if not result.get("is_error"):
        return ""
    if status in (401, 402, 403) or re.search(r"(?i)not logged in|/login|invalid api key|credit balance", message):
        return "login"
    is_passing = re.search(
        r"(?i)rate.?limit|usage limit|hit your.* limit|overloaded|connect|timed out|API Error: (429|5)", message
    )
    return "outage" if status in (408, 429) or status >= 500 or is_passing else "error"
