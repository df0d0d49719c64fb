"""Run one agent to its end, within the run's budget and through its host's bad hours."""

import os
import re
import sys
from dataclasses import dataclass

from handrail.crew import Halt, Plan
from handrail.crew.board import Board
from handrail.gates.process import pause, run_program
from handrail.gates.workspace import Workspace
from handrail.hosts.claude import headless
from handrail.model.record import Json
from handrail.repo.git import ask_git
from handrail.repo.project import ROLE_VARIABLE, SLOT_VARIABLE, TASK_VARIABLE
from handrail.text.units import duration
from handrail.text.wording import printable

_TRY_LATER = 75  # EX_TEMPFAIL, by which any agent can report an outage
_OUTAGE = re.compile(
    r"(?i)rate.?limit(ed|_error| (exceeded|reached))|usage limit|too many requests|overloaded|API Error: (429|5\d\d)"
)
_FINDING = re.compile(r"FAIL|(?i:assert|expected|\btests?[_ /])")  # then the words are about the software
_REJECTION = re.compile(r"(?ms)^[^\w\n]*(?:(?i:verdict)\W+)?REJECT(?:ED(?! [a-z]))?\b[^\w\n`]*(.*)")
_FIRST_PAUSE, _LONGEST_PAUSE = 2, 900
_USABLE_SHARE = 0.98  # what is left past this would only pay for starting sessions


@dataclass(frozen=True)
class Shift:
    """How an agent's run ended. All of this is only what it says."""

    fault: str  # empty if it ended normally
    timed_out: bool
    message: str
    cost: float
    denied: tuple[str, ...]
    rejection: str  # a reviewer's reason

    def as_evidence(self) -> Json:
        return {"said": printable(self.message), "cost": self.cost, "denied": self.denied}


def run_agent(plan: Plan, board: Board, role: str, task: Json, place: Workspace, brief: str) -> Shift:
    """Raises Halt when the money is spent or the host wants a login."""
    wait, cost = _FIRST_PAUSE, 0.0
    env = place.env | {ROLE_VARIABLE: role, TASK_VARIABLE: task["id"], SLOT_VARIABLE: str(plan.slot(role))}
    env["PATH"] += os.pathsep + os.path.dirname(sys.executable)  # so that it finds handrail
    while True:
        left = plan.settings["cost_limit"] - board.state["cost"]
        if board.state["cost"] >= plan.settings["cost_limit"] * _USABLE_SHARE:
            raise Halt(f"the cost limit of ${plan.settings['cost_limit']:.2f} is reached")
        board.note(task, f"{role} is {'reviewing' if role != task['role'] else 'working'}")
        head = _head(place)
        run = run_program(_argv(plan, role, task, left), place.root, env, plan.settings["timeout"], stdin=brief)
        tail = "\n".join(run.excerpt[-5:])
        own = headless.read_report(run.output)
        rejection = _REJECTION.search(own.message if own else run.output)
        is_said = _OUTAGE.search(tail) and not (rejection or _FINDING.search(tail)) and head == _head(place)
        is_outage = run.status == _TRY_LATER or (run.status not in (0, None) and is_said)
        report = own or headless.Report(tail, trouble="outage" if is_outage else "")
        cost += report.cost
        with board.changing() as state:
            state["cost"] += report.cost
        if report.trouble == "login":
            raise Halt(f"the agent cannot use its account: {report.message}")
        if report.trouble == "outage":
            plan.tell(f"{task['id']}: the agent's host is not serving; trying again in {duration(wait)}", "waiting")
            board.note(task, "waiting for the host")
            pause(wait)
            wait = min(wait * 2, _LONGEST_PAUSE)
        elif report.trouble != "budget" or not report.cost:
            fault = run.outcome if run.status != 0 else report.trouble
            reason = printable(" ".join(rejection[1].split()) or "no reason was given") if rejection else ""
            return Shift(fault, run.status is None, report.message, cost, tuple(map(printable, report.denied)), reason)


def _head(place: Workspace) -> str | None:
    return ask_git(str(place.root), "rev-parse", "HEAD")


def _argv(plan: Plan, role: str, task: Json, left: float) -> list[str]:
    if agent := plan.settings["agent"]:
        # From the main checkout, where no role can edit it.
        return [os.path.join(plan.project.root, agent[0]) if "/" in agent[0] else agent[0], *agent[1:]]
    gates = (gate["run"] for gate in plan.policy["gate"].values())
    commands = (*task["accept"], *gates, *plan.policy["role"][role]["commands"])
    share = left / (len(plan.workers) + bool(plan.reviewers))  # they all draw on it at once
    return headless.arguments(commands, share, plan.settings["claude_args"])
