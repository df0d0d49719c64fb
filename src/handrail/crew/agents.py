"""Run one agent to its end, within the run's budget and through its host's bad hours."""

import os
import re
import sys
from dataclasses import dataclass

from handrail.crew.board import Board
from handrail.crew.plan import Halt, Plan
from handrail.gates.process import pause, run_program
from handrail.gates.workspace import Workspace
from handrail.hosts.adapter import AgentReport
from handrail.model.tasks import Facts, TaskFile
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
class AgentRun:
    """How an agent's run ended. All of this is only what it says."""

    fault: str  # empty if it ended normally
    timed_out: bool
    message: str
    cost: float
    denied: tuple[str, ...]
    rejection: str  # a reviewer's reason

    def facts(self) -> Facts:
        return Facts(said=printable(self.message), cost=self.cost, denied=self.denied)


def run_agent(plan: Plan, board: Board, role: str, task: TaskFile, place: Workspace, brief: str) -> AgentRun:
    """Raises Halt when the money is spent or the host wants a login."""
    wait, cost, git = _FIRST_PAUSE, 0.0, plan.context.git(place.root)
    env = place.env | {ROLE_VARIABLE: role, TASK_VARIABLE: task.id, SLOT_VARIABLE: str(plan.slot(role))}
    env["PATH"] += os.pathsep + os.path.dirname(sys.executable)  # so that it finds handrail
    while True:
        left = plan.settings.cost_limit - board.state.cost
        if board.state.cost >= plan.settings.cost_limit * _USABLE_SHARE:
            raise Halt(f"the cost limit of ${plan.settings.cost_limit:.2f} is reached")
        board.note(task, f"{role} is {'reviewing' if role != task.role else 'working'}")
        head = git.commit("HEAD")
        run = run_program(_argv(plan, role, task, left), place.root, env, plan.settings.timeout, stdin=brief)
        tail = "\n".join(run.excerpt[-5:])
        own = plan.adapter.read_report(run.output)
        rejection = _REJECTION.search(own.message if own else run.output)
        is_said = _OUTAGE.search(tail) and not (rejection or _FINDING.search(tail)) and head == git.commit("HEAD")
        is_outage = run.status == _TRY_LATER or (run.status not in (0, None) and is_said)
        report = own or AgentReport(tail, trouble="outage" if is_outage else "")
        cost += report.cost
        board.spend(report.cost)
        if report.trouble == "login":
            raise Halt(f"the agent cannot use its account: {report.message}")
        if report.trouble == "outage":
            plan.tell(f"{task.id}: the agent's host is not serving; trying again in {duration(wait)}", "waiting")
            board.note(task, "waiting for the host")
            pause(wait)
            wait = min(wait * 2, _LONGEST_PAUSE)
        elif report.trouble != "budget" or not report.cost:
            fault = run.outcome if run.status != 0 else report.trouble
            reason = printable(" ".join(rejection[1].split()) or "no reason was given") if rejection else ""
            return AgentRun(
                fault, run.status is None, report.message, cost, tuple(map(printable, report.denied)), reason
            )


def _argv(plan: Plan, role: str, task: TaskFile, left: float) -> list[str]:
    if agent := plan.settings.agent:
        # From the main checkout, where no role can edit it.
        return [os.path.join(plan.context.project.root, agent[0]) if "/" in agent[0] else agent[0], *agent[1:]]
    gates = (gate.run for gate in plan.context.policy.gate.values())
    commands = (*task.accept, *gates, *plan.roles[role].commands)
    share = left / (len(plan.workers) + (1 if plan.reviewers else 0))  # they all draw on it at once
    return plan.adapter.headless_argv(plan.context, commands, share)
