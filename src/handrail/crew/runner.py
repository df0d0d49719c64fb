"""Hand tasks to roles until all are verified or nothing more can be done."""

import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from handrail.crew import Halt, Plan, briefs
from handrail.crew.agents import run_agent
from handrail.crew.board import Board
from handrail.crew.supervisor import Rejection, Supervisor, Undecided
from handrail.crew.worktrees import Worktree, contains, crew_folder, git
from handrail.gates.process import STOP, Stopped, pause
from handrail.gates.tree import Tree
from handrail.gates.workspace import SetupFailed, prepare
from handrail.hosts.git.install import keep_hooked
from handrail.model.record import Json
from handrail.repo.git import GitError
from handrail.repo.project import BRANCH_PREFIX
from handrail.tasks.records import BLOCKED, FAILED, OPEN, RUNNING, add_evidence, record_of, updating, with_records
from handrail.text.units import duration
from handrail.text.wording import printable

_ORPHAN_SECONDS = 1.5  # what a killed runner's agents take to follow it


class Crew:
    def __init__(self, plan: Plan, board: Board) -> None:
        self._plan, self._board, self._project = plan, board, plan.project
        self._supervisor = Supervisor(plan, board)
        self._choosing = threading.Lock()
        self._busy: set[str] = set()
        self._halt: str | None = None

    def run(self) -> str | None:
        """Why it stopped early, if it did."""
        if self._board.has_crashed:
            self._recover()
        limit = self._plan.settings["time_limit"]
        try:
            self._supervisor.open_branch()
            self._reopen()
            with ThreadPoolExecutor(len(self._plan.workers)) as pool:
                try:
                    roles = [pool.submit(self._work, role) for role in self._plan.workers]
                    done, unfinished = wait(roles, limit, FIRST_EXCEPTION)
                finally:
                    STOP.set()
            for role in done:
                role.result()
            return f"the time limit of {duration(limit)} is reached" if unfinished else self._halt
        finally:
            self._reopen()
            self._supervisor.close()

    def _recover(self) -> None:
        # Any commit takes this lock for an instant, so one that an agent's kill left would stop them all.
        lock = Path(self._project.git_dir or "", "packed-refs.lock")
        time.sleep(_ORPHAN_SECONDS)
        for path in crew_folder(self._project).glob("*"):
            if not (worktree := Worktree(self._project, path.name)).exists:
                worktree.remove()
        with suppress(FileNotFoundError):
            seen = lock.stat().st_ctime_ns
            time.sleep(_ORPHAN_SECONDS * 2)
            if lock.stat().st_ctime_ns == seen:
                lock.unlink()

    def _reopen(self) -> None:
        for task in self._plan.tasks.values():
            if record_of(self._project, task)["status"] == RUNNING and not self._supervisor.settle(task):
                with updating(self._project, task) as record:
                    record["status"] = OPEN

    def _work(self, role: str) -> None:
        with suppress(Stopped):
            while task := self._next_task(role):
                try:
                    self._see_through(task, Worktree(self._project, role, BRANCH_PREFIX + role))
                except Halt as halt:  # the others may finish what is paid for already
                    self._halt = self._halt or str(halt)
                finally:
                    self._board.note(task, None)
                    self._busy.discard(role)

    def _next_task(self, role: str) -> Json | None:
        """Waits for as long as another role may yet make one ready."""
        while not self._halt:
            with self._choosing:
                is_quiet = not self._busy
                tasks = with_records(self._project, self._plan.tasks)
                ready = [task for task in tasks if task["role"] and task["status"] == OPEN and not task["waits_for"]]
                held = self._board.state["holds"].get(role)
                for task in sorted(ready, key=lambda task: task["id"] != held):
                    if task["role"] == role:
                        self._busy.add(role)
                        return self._plan.tasks[task["id"]]
                if is_quiet and not ready:
                    return None
            pause(0.3)
        return None

    def _see_through(self, task: Json, worktree: Worktree) -> None:
        role, is_resumed = task["role"], self._board.state["holds"].get(task["role"]) == task["id"]
        with updating(self._project, task) as record:
            record["status"] = RUNNING if record["status"] == OPEN else record["status"]
        try:
            if not is_resumed:
                self._board.note(task, "preparing")
                self._put_aside(role, worktree)
                self._require_something_to_do(task)
                worktree.renew(self._supervisor.tip)
                with self._board.changing() as state:
                    state["holds"][role] = task["id"]
            while record_of(self._project, task)["status"] == RUNNING:
                self._attempt(task, worktree)
        except (Undecided, SetupFailed) as error:
            with updating(self._project, task) as record:
                record.update(status=BLOCKED, reason=printable(str(error)))
                add_evidence(record, "blocked", record["reason"])
        self._put_aside(role, worktree)
        record = record_of(self._project, task)
        self._plan.tell(f"{task['id']}: {record['reason'] or task['title']}", record["status"])

    def _require_something_to_do(self, task: Json) -> None:
        if results := self._supervisor.passes_already(task):
            with updating(self._project, task) as record:
                add_evidence(record, "vacuous", commit=self._supervisor.tip, commands=results)
            raise Undecided("vacuous: its `accept` passes before any work, so it would prove nothing")

    def _attempt(self, task: Json, worktree: Worktree) -> None:
        plan, project = self._plan, self._project
        number, most = record_of(project, task)["attempts"] + 1, plan.settings["attempts"]
        plan.tell(f"{task['id']}: {task['title']} ({task['role']}, attempt {number} of {most})", "started")
        notes = self._bring_up_to_date(task, worktree)
        try:
            place = prepare(worktree.path, Tree(project, project.root), plan.policy)
        except SetupFailed as error:  # it worked on the crew's branch, so the role's own work has broken it
            place = error.place
            notes.append(f"{error}: {' / '.join(error.run.excerpt[-5:])}")
        with suppress(OSError):  # another role's worktree may be vanishing
            keep_hooked(project)
        shift = run_agent(
            plan, self._board, task["role"], task, place, briefs.for_worker(plan, task, str(worktree.path), notes)
        )
        facts = {"attempt": number, **shift.as_evidence()}
        if record_of(project, task)["status"] != RUNNING:
            with updating(project, task) as record:
                add_evidence(record, "stopped", shift.fault, **facts)
            return
        try:
            worktree.unlock()
            self._supervisor.land(task, worktree, facts)
        except Rejection as rejection:
            reason = printable(f"{rejection}" + f" (the agent: {shift.fault})" * bool(shift.fault))
            with updating(project, task) as record:
                add_evidence(record, "rejected", reason, **facts, **rejection.facts)
                record["attempts"] = number
                if number >= most and record["status"] == RUNNING:
                    record.update(status=FAILED, reason=reason)
            if number < most:
                plan.tell(f"{task['id']}: {reason}", "rejected")

    def _bring_up_to_date(self, task: Json, worktree: Worktree) -> list[str]:
        """What the agent should know about the state of its worktree."""
        tip, branch = self._supervisor.tip, self._plan.settings["branch"]
        if not worktree.exists:
            worktree.renew(f"refs/heads/{worktree.branch}" if worktree.has_branch else tip)
        worktree.unlock()
        own = f"refs/heads/{worktree.branch}"
        kept = [entry["ref"] for entry in record_of(self._project, task)["evidence"] if "ref" in entry]
        notes = [
            f"Earlier work on it is at {ref}; `git restore --source {ref} PATH` takes a file from there."
            for ref in kept[-1:]
        ]
        notes += ["Your earlier commits for it are on this branch."] * (not contains(self._project, tip, own))
        with suppress(GitError):  # uncommitted work is in the way; the supervisor merges in any case
            if not contains(self._project, own, tip):
                worktree.merge(tip, f"Merge {branch}")
        if conflicts := git(worktree.path, "diff", "--name-only", "--diff-filter=U").splitlines():
            notes.append(
                f"A merge of {branch} is under way. Resolve the conflicts in {', '.join(conflicts)} and commit."
            )
        return notes

    def _put_aside(self, role: str, worktree: Worktree) -> None:
        """What has not landed goes under a ref, and so stays out of the role's next task."""
        held = self._board.state["holds"].get(role)
        if held is None:  # then no agent has worked here, and it may be half made
            worktree.remove()
        if (ref := worktree.keep(held or f"role-{role}", self._supervisor.tip)) and held in self._plan.tasks:
            with updating(self._project, self._plan.tasks[held]) as record:
                add_evidence(record, "kept", f"its work is kept at {ref}", ref=ref)
        with self._board.changing() as state:
            state["holds"].pop(role, None)
        worktree.remove()
        if worktree.has_branch:
            worktree.unlock()
            git(self._project.root, "update-ref", f"refs/heads/{worktree.branch}", self._supervisor.tip)
