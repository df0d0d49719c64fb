"""The only way onto the crew's branch: check the diff, merge, run everything, hear the reviewers, then move it."""

import threading
from contextlib import closing
from pathlib import Path
from typing import Any

from handrail.crew import briefs
from handrail.crew.agents import run_agent
from handrail.crew.board import Board
from handrail.crew.plan import Halt, Plan
from handrail.crew.preflight import contract_files
from handrail.crew.worktrees import Worktree, contains, crew_folder, is_checked_out, supervisors_git
from handrail.gates.baseline import Baseline
from handrail.gates.runner import Runner
from handrail.gates.tree import SYMLINK, Tree
from handrail.gates.workspace import SetupFailed, prepare
from handrail.green.compare import compare
from handrail.hosts.git.history import commit_event
from handrail.model.events import Origin
from handrail.model.tasks import RUNNING, VERIFIED, CommandResult, Facts, TaskFile, TaskRecord
from handrail.model.verdicts import Action, UserError
from handrail.service.journal import StoredJournal
from handrail.service.pipeline import decide, dry_request
from handrail.service.ranges import judge_comparison
from handrail.tasks.accept import failure_in, run_accept
from handrail.tasks.records import add_evidence, record_of, update_record, with_records
from handrail.text.wording import shortened

_LISTED = 10


class Rejection(Exception):
    def __init__(self, reason: str, **facts: Any) -> None:
        super().__init__(reason)
        self.facts = Facts(**facts)


class Undecided(Exception):
    """A person must look."""


class Supervisor:
    def __init__(self, plan: Plan, board: Board) -> None:
        self._plan, self._board, self._context = plan, board, plan.context
        self._git, self._branch = supervisors_git(plan.context), plan.settings.branch
        self._ref = f"refs/heads/{self._branch}"
        self._merging = Worktree(plan.context, ".merge")
        self._one_at_a_time = threading.Lock()
        self.tip = ""

    def open_branch(self) -> None:
        """Make it, or bring it the user's newer contract. Raises UserError if work cannot start from there."""
        context, name = self._context, self._branch
        Path(context.project.git_dir or "", f"{self._ref}.lock").unlink(missing_ok=True)
        old, head = self._git.commit(self._ref), self._git.require_commit("HEAD")
        self.tip = old or head
        for task in self._plan.tasks.values():
            self.settle(task)
        trees = [Tree(context, commit) for commit in (self.tip, head)]
        is_same = len({tree.digest(contract_files(self._plan, tree)) for tree in trees}) == 1
        if not (is_same or contains(context, self.tip, head)):
            self._merging.renew(self.tip)
            if conflicts := self._merging.merge(head, "Take in the changed contract"):
                raise UserError(
                    f"the contract has changed, and your branch conflicts with {name} in {_list(conflicts)}."
                )
            self.tip = self._merging.git.require_commit("HEAD")
        if not contains(context, self.tip, head):
            self._plan.tell(f"{name} lacks your latest commits; merge them into it if the tasks need them", "warning")
        try:
            with self._runner(self.tip) as runner:
                runner.workspace()
                self._run_verified(runner)
        except SetupFailed as error:
            raise UserError(f"{error}: {' / '.join(error.run.excerpt[-5:])}") from None
        except Rejection as rejection:
            raise UserError(
                f"on {name}, {rejection}. Merge its work there, or reopen it with `handrail task retry`."
            ) from None
        self._git.run("update-ref", "-m", "handrail crew", self._ref, self.tip, old or "")

    def close(self) -> None:
        self._merging.remove()

    def settle(self, task: TaskFile) -> bool:
        """Finish a landing that a kill cut short. The branch itself says whether it took place."""
        landing = record_of(self._context, task).landing
        if not (landing and contains(self._context, self.tip, landing.commit or "")):
            return False
        add_evidence(self._context, task, "verified", "", landing, status=VERIFIED, reason="", landing=None)
        return True

    def passes_already(self, task: TaskFile) -> tuple[CommandResult, ...] | None:
        """The results, if the acceptance commands pass without any work."""
        with self._one_at_a_time, self._runner(self.tip) as runner:
            results = run_accept(self._context, task, runner.workspace())
        return None if failure_in(results) else results

    def land(self, task: TaskFile, worktree: Worktree, facts: Facts) -> None:
        """Raises Rejection or Undecided. `facts` go into the evidence."""
        self._board.note(task, "waiting for the supervisor")
        with self._one_at_a_time:
            self._board.note(task, "the supervisor is checking")
            self._require_unmoved()
            work = worktree.tip or self.tip
            self._check_diff(task, work, worktree)
            self._merging.renew(self.tip)
            if conflicts := self._merging.merge(work, f"Merge {task.id}: {task.title}", "--no-ff"):
                raise Rejection(f"merge conflict with {self._branch} in {_list(conflicts)}", commit=work)
            merged = self._merging.git.require_commit("HEAD")
            landing = Facts(commit=merged, commands=self._run_checks(task, merged, worktree)).plus(facts)
            for reviewer in self._plan.reviewers:
                self._review(reviewer, task, merged)
            self._require_unmoved()

            def begin_landing(record: TaskRecord) -> TaskRecord:
                return record.replace(landing=landing) if record.status == RUNNING else record

            if update_record(self._context, task, begin_landing).status != RUNNING:  # a person has blocked it meanwhile
                return
            self._git.run("update-ref", "-m", f"handrail: {task.id}", self._ref, merged, self.tip)
            self.tip = merged
            self.settle(task)

    def _require_unmoved(self) -> None:
        name = self._branch
        if self._git.commit(self._ref) != self.tip:
            raise Halt(
                f"somebody else has moved {name} from {self.tip[:12]}; look at that before you run the crew again"
            )
        if is_checked_out(self._context, name):
            raise Halt(f"{name} has been checked out, and a crew never moves a branch under you")

    def _check_diff(self, task: TaskFile, work: str, worktree: Worktree) -> None:
        root, span, ownership = self._context.top, f"{self.tip}...{work}", self._plan.ownership
        if not self._git.succeeds("merge-base", self.tip, work):
            raise Rejection("the branch has lost its history", commit=work)
        changed = self._git.run("diff", "--name-only", "--no-renames", "-z", span).split("\0")[:-1]
        loose = [] if changed else worktree.uncommitted()
        objections = {name: ownership.objection(task.role or "", f"{root}/{name}") for name in changed + loose}
        if crossed := [f"{name} {why}" for name, why in objections.items() if why]:
            undo = f"Put it back as {self._branch} has it"
            raise Rejection(f"it crosses the boundary of {task.role}: {_list(crossed)}. {undo}", commit=work)
        if not changed:
            hint = f"; uncommitted: {_list(loose)}" if loose else ""
            raise Rejection(f"no change was committed{hint}", commit=work)
        if links := self._links_to_worktrees(work, changed):
            raise Rejection(
                f"{_list(links)} links into a worktree, which will be gone. Use a relative link", commit=work
            )
        verdict = decide(dry_request(commit_event(self._git, Origin(cwd=root), work, self.tip)[0], self._context))
        if verdict.errors:
            raise Halt(f"internal error: {verdict.errors[0]}")
        if verdict.action >= Action.ASK:
            raise Rejection(" ".join(verdict.message.split()), commit=work)
        if marked := self._git.run("diff", "--name-only", "-G^(<{7}|>{7}) (HEAD|[0-9a-f]{40,})$", span):
            raise Rejection(f"conflict markers are left in {_list(marked.splitlines())}", commit=work)

    def _links_to_worktrees(self, commit: str, names: list[str]) -> list[str]:
        """Through one, a check would pass on files that are not committed."""
        entries = Tree(self._context, commit).entries
        links = (name for name in names if (entries.get(name) or "").startswith(SYMLINK))
        targets = {name: Path(self._git.run("cat-file", "blob", f"{commit}:{name}")) for name in links}
        return [name for name, target in targets.items() if target.is_relative_to(crew_folder(self._context))]

    def _run_checks(self, task: TaskFile, merged: str, worktree: Worktree) -> tuple[CommandResult, ...]:
        try:
            with self._runner(merged) as runner:
                results = run_accept(self._context, task, runner.workspace())
                if failure := failure_in(results):
                    loose = worktree.uncommitted()
                    raise Rejection(f"{failure}; not committed: {_list(loose)}" if loose else failure, commands=results)
                self._run_verified(runner)
                for name in self._context.policy.gate:
                    # No pass is taken from the cache, since an agent's own worktree may have put it there.
                    gate = runner.run(name, use_cache=False)
                    results += (
                        CommandResult(f"handrail gate {name}", 0 if gate.status == "passed" else 1, gate.output),
                    )
                    if gate.status != "passed":
                        raise Rejection(f"gate {gate.summary}", commands=results)
                self._check_green(runner, results)
        except SetupFailed as error:
            failed = CommandResult("[workspace] setup", error.run.status, error.run.excerpt)
            raise Rejection(str(error), commands=(failed,), commit=merged) from None
        except Rejection as rejection:
            rejection.facts = rejection.facts.replace(commit=merged)
            raise
        return results

    def _check_green(self, runner: Runner, results: tuple[CommandResult, ...]) -> None:
        context = self._context
        if context.policy.is_on("fake_green"):
            comparison = compare(Tree(context, self.tip), runner.tree, context.policy.gate.values(), runner)
            with closing(StoredJournal(context)) as journal:  # so that its reasons reach the report
                verdict = judge_comparison(context, comparison, journal)
            if verdict.action >= Action.ASK:
                raise Rejection(" ".join(verdict.message.split()), commands=results)

    def _run_verified(self, runner: Runner) -> None:
        for other in with_records(self._context, self._plan.tasks):
            results = run_accept(self._context, other, runner.workspace()) if other.status == VERIFIED else ()
            if failure := failure_in(results):
                raise Rejection(f"the verified task {other.id} no longer holds: {failure}", commands=results)

    def _review(self, role: str, task: TaskFile, merged: str) -> None:
        plan, context, checkout = self._plan, self._context, Worktree(self._context, f".review-{role}")
        try:
            for _ in range(plan.settings.attempts):
                checkout.renew(merged)
                place = prepare(checkout.path, Tree(context))
                update_record(context, task, lambda record: record.replace(objection=None))
                brief = briefs.for_reviewer(plan, role, task, str(checkout.path))
                run = run_agent(plan, self._board, role, task, place, brief)
                reason = record_of(context, task).objection or run.rejection
                # A program of the user's own may also reject by its exit status.
                if plan.settings.agent and run.fault and not run.timed_out:
                    reason = reason or run.message or run.fault
                facts = Facts(role=role, commit=merged).plus(run.facts())
                add_evidence(context, task, "reviewed", run.fault, facts, objection=None)
                if reason:
                    raise Rejection(f"{role} rejected it: {reason}", commit=merged)
                if not run.fault:
                    return
            raise Undecided(f"{role} could not finish its review: {run.fault}")
        finally:
            checkout.remove()

    def _runner(self, commit: str) -> Runner:
        """Dependencies come from the user's checkout, where no role can have touched them."""
        landed = Baseline((Tree(self._context, self.tip),))
        return Runner(Tree(self._context, commit), Origin(agent="supervisor"), baseline=lambda: landed)


def _list(items: list[str]) -> str:
    return "; ".join(shortened(items, _LISTED))
