"""Hand tasks to roles until all are verified or nothing more can be done."""

import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from handrail.crew import briefs
from handrail.crew.agents import run_agent
from handrail.crew.board import Board
from handrail.crew.plan import Halt, Plan
from handrail.crew.supervisor import Rejection, Supervisor, Undecided
from handrail.crew.worktrees import Worktree, contains, crew_folder, supervisors_git
from handrail.gates.process import STOP, Stopped, pause
from handrail.gates.tree import Tree
from handrail.gates.workspace import SetupFailed, prepare
from handrail.hosts.git.install import keep_hooked
from handrail.model.tasks import BLOCKED, FAILED, OPEN, RUNNING, Facts, TaskFile, TaskRecord
from handrail.repo.git import GitError
from handrail.repo.project import BRANCH_PREFIX
from handrail.tasks.records import add_evidence, record_of, update_record, with_records
from handrail.text.units import duration
from handrail.text.wording import printable

_ORPHAN_SECONDS = 1.5  # what a killed runner's agents take to follow it


class Crew:
    def __init__(self, plan: Plan, board: Board) -> None:
        self._plan, self._board, self._context = plan, board, plan.context
        self._supervisor = Supervisor(plan, board)
        self._choosing = threading.Lock()
        self._busy: set[str] = set()
        self._halt: str | None = None

    def run(self) -> str | None:
        """Why it stopped early, if it did."""
        if self._board.has_crashed:
            self._recover()
        limit = self._plan.settings.time_limit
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
        lock = Path(self._context.project.git_dir or "", "packed-refs.lock")
        time.sleep(_ORPHAN_SECONDS)
        for worktree in (Worktree(self._context, path.name) for path in crew_folder(self._context).glob("*")):
            if not worktree.exists:
                worktree.remove()
        with suppress(FileNotFoundError):
            seen = lock.stat().st_ctime_ns
            time.sleep(_ORPHAN_SECONDS * 2)
            if lock.stat().st_ctime_ns == seen:
                lock.unlink()

    def _reopen(self) -> None:
        for task in self._plan.tasks.values():
            if self._is_running(task) and not self._supervisor.settle(task):
                update_record(self._context, task, lambda record: record.replace(status=OPEN))

    def _is_running(self, task: TaskFile) -> bool:
        return record_of(self._context, task).status == RUNNING

    def _work(self, role: str) -> None:
        with suppress(Stopped):
            while task := self._next_task(role):
                try:
                    self._see_through(role, task, Worktree(self._context, role, BRANCH_PREFIX + role))
                except Halt as halt:  # the others may finish what is paid for already
                    self._halt = self._halt or str(halt)
                finally:
                    self._board.note(task, None)
                    self._busy.discard(role)

    def _next_task(self, role: str) -> TaskFile | None:
        """Waits for as long as another role may yet make one ready."""
        while not self._halt:
            with self._choosing:
                is_quiet = not self._busy
                tasks = with_records(self._context, self._plan.tasks)
                ready = [task for task in tasks if task.role and task.status == OPEN and not task.waits_for]
                held = self._board.state.holds.get(role)
                for task in sorted(ready, key=lambda task: task.id != held):
                    if task.role == role:
                        self._busy.add(role)
                        return self._plan.tasks[task.id]
                if is_quiet and not ready:
                    return None
            pause(0.3)
        return None

    def _see_through(self, role: str, task: TaskFile, worktree: Worktree) -> None:
        context = self._context
        update_record(context, task, lambda record: record.replace(status=RUNNING) if record.status == OPEN else record)
        try:
            if self._board.state.holds.get(role) != task.id:  # or else it is resumed
                self._board.note(task, "preparing")
                self._put_aside(role, worktree)
                self._require_something_to_do(task)
                worktree.renew(self._supervisor.tip)
                self._board.hold(role, task)
            while self._is_running(task):
                self._attempt(role, task, worktree)
        except (Undecided, SetupFailed) as error:
            reason = printable(str(error))
            add_evidence(context, task, "blocked", reason, status=BLOCKED, reason=reason)
        self._put_aside(role, worktree)
        record = record_of(context, task)
        self._plan.tell(f"{task.id}: {record.reason or task.title}", record.status)

    def _require_something_to_do(self, task: TaskFile) -> None:
        if results := self._supervisor.passes_already(task):
            add_evidence(self._context, task, "vacuous", "", Facts(commit=self._supervisor.tip, commands=results))
            raise Undecided("vacuous: its `accept` passes before any work, so it would prove nothing")

    def _attempt(self, role: str, task: TaskFile, worktree: Worktree) -> None:
        plan, context = self._plan, self._context
        number, most = record_of(context, task).attempts + 1, plan.settings.attempts
        plan.tell(f"{task.id}: {task.title} ({role}, attempt {number} of {most})", "started")
        notes = self._bring_up_to_date(task, worktree)
        try:
            place = prepare(worktree.path, Tree(context))
        except SetupFailed as error:  # it worked on the crew's branch, so the role's own work has broken it
            place = error.place
            notes.append(f"{error}: {' / '.join(error.run.excerpt[-5:])}")
        with suppress(OSError):  # another role's worktree may be vanishing
            keep_hooked(context)
        run = run_agent(plan, self._board, role, task, place, briefs.for_worker(plan, task, str(worktree.path), notes))
        facts = Facts(attempt=number).plus(run.facts())
        if not self._is_running(task):
            add_evidence(context, task, "stopped", run.fault, facts)
            return
        try:
            worktree.unlock()
            self._supervisor.land(task, worktree, facts)
        except Rejection as rejection:
            reason = printable(f"{rejection} (the agent: {run.fault})" if run.fault else str(rejection))
            self._reject(task, reason, facts.plus(rejection.facts))

    def _reject(self, task: TaskFile, reason: str, facts: Facts) -> None:
        is_last = facts.attempt >= self._plan.settings.attempts

        def change(record: TaskRecord) -> TaskRecord:
            record = record.noting(self._context.now(), "rejected", reason, facts).replace(attempts=facts.attempt)
            return record.replace(status=FAILED, reason=reason) if is_last and record.status == RUNNING else record

        update_record(self._context, task, change)
        if not is_last:
            self._plan.tell(f"{task.id}: {reason}", "rejected")

    def _bring_up_to_date(self, task: TaskFile, worktree: Worktree) -> list[str]:
        """What the agent should know about the state of its worktree."""
        tip, branch, own = self._supervisor.tip, self._plan.settings.branch, f"refs/heads/{worktree.branch}"
        if not worktree.exists:
            worktree.renew(own if worktree.tip else tip)
        worktree.unlock()
        kept = [entry.ref for entry in record_of(self._context, task).evidence if entry.ref]
        notes = [
            f"Earlier work on it is at {ref}; `git restore --source {ref} PATH` takes a file from there."
            for ref in kept[-1:]
        ]
        if not contains(self._context, tip, own):
            notes.append("Your earlier commits for it are on this branch.")
        with suppress(GitError):  # uncommitted work is in the way; the supervisor merges in any case
            if not contains(self._context, own, tip):
                worktree.merge(tip, f"Merge {branch}")
        if conflicts := worktree.conflicts():
            notes.append(
                f"A merge of {branch} is under way. Resolve the conflicts in {', '.join(conflicts)} and commit."
            )
        return notes

    def _put_aside(self, role: str, worktree: Worktree) -> None:
        """What has not landed goes under a ref, and so stays out of the role's next task."""
        held = self._board.state.holds.get(role)
        if held is None:  # then no agent has worked here, and it may be half made
            worktree.remove()
        ref = worktree.keep(held or f"role-{role}", self._supervisor.tip)
        if ref and held in self._plan.tasks:
            add_evidence(self._context, self._plan.tasks[held], "kept", f"its work is kept at {ref}", Facts(ref=ref))
        self._board.hold(role, None)
        worktree.remove()
        if worktree.tip:
            worktree.unlock()
            supervisors_git(self._context).run("update-ref", f"refs/heads/{worktree.branch}", self._supervisor.tip)
