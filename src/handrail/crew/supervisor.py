"""The only way onto the crew's branch: check the diff, merge, run everything, hear the reviewers, then move it."""

import threading
from pathlib import Path

from handrail.crew import Halt, Plan, briefs
from handrail.crew.agents import run_agent
from handrail.crew.board import Board
from handrail.crew.preflight import contract_files
from handrail.crew.worktrees import Worktree, contains, crew_folder, git, tip_of
from handrail.engine import judge
from handrail.gates.runner import Runner
from handrail.gates.tree import SYMLINK, Tree
from handrail.gates.workspace import SetupFailed, prepare
from handrail.guards.territory import Territory
from handrail.hosts.git.history import changes_in
from handrail.live.disk import DiskWorld, Host
from handrail.model.events import Commit, Origin
from handrail.model.record import Json
from handrail.model.verdicts import Action, UserError
from handrail.repo.git import ask_git
from handrail.tasks.accept import failure_in, run_accept
from handrail.tasks.records import RUNNING, VERIFIED, add_evidence, record_of, updating, with_records

_LISTED = 10


class Rejection(Exception):
    def __init__(self, reason: str, **facts: object) -> None:
        super().__init__(reason)
        self.facts = facts


class Undecided(Exception):
    """A person must look."""


class Supervisor:
    def __init__(self, plan: Plan, board: Board) -> None:
        self._plan, self._board, self._project = plan, board, plan.project
        self._ref = f"refs/heads/{plan.settings['branch']}"
        self._desk = Worktree(plan.project, ".merge")
        self._one_at_a_time = threading.Lock()
        self.tip = ""

    def open_branch(self) -> None:
        """Make it, or bring it the user's newer contract. Raises UserError if work cannot start from there."""
        project, name = self._project, self._plan.settings["branch"]
        Path(project.git_dir or "", f"{self._ref}.lock").unlink(missing_ok=True)
        old, head = tip_of(project, self._ref), git(project.root, "rev-parse", "HEAD")
        self.tip = old or head
        for task in self._plan.tasks.values():
            self.settle(task)
        trees = [Tree(project, project.root, commit) for commit in (self.tip, head)]
        is_same = len({tree.digest(contract_files(self._plan, tree)) for tree in trees}) == 1
        if not (is_same or contains(project, self.tip, head)):
            self._desk.renew(self.tip)
            if conflicts := self._desk.merge(head, "Take in the changed contract"):
                raise UserError(
                    f"the contract has changed, and your branch conflicts with {name} in {_list(conflicts)}."
                )
            self.tip = git(self._desk.path, "rev-parse", "HEAD")
        if not contains(project, self.tip, head):
            self._plan.tell(f"{name} lacks your latest commits; merge them into it if the tasks need them", "warning")
        try:
            with self._runner(self.tip) as runner:
                runner.place()
                self._run_verified(runner)
        except SetupFailed as error:
            raise UserError(f"{error}: {' / '.join(error.run.excerpt[-5:])}") from None
        except Rejection as rejection:
            raise UserError(
                f"on {name}, {rejection}. Merge its work there, or reopen it with `handrail task retry`."
            ) from None
        git(project.root, "update-ref", "-m", "handrail crew", self._ref, self.tip, old or "")

    def close(self) -> None:
        self._desk.remove()

    def settle(self, task: Json) -> bool:
        """Finish a landing that a kill cut short. The branch itself says whether it took place."""
        landing = record_of(self._project, task).get("landing")
        if not (landing and contains(self._project, self.tip, landing["commit"])):
            return False
        with updating(self._project, task) as record:
            add_evidence(record, "verified", **record.pop("landing"))
            record.update(status=VERIFIED, reason="")
        return True

    def passes_already(self, task: Json) -> list[Json] | None:
        """The results, if the acceptance commands pass without any work."""
        with self._one_at_a_time, self._runner(self.tip) as runner:
            results = run_accept(task, runner.place(), self._plan.policy)
        return None if failure_in(results) else results

    def land(self, task: Json, worktree: Worktree, facts: Json) -> None:
        """Raises Rejection or Undecided. `facts` go into the evidence."""
        self._board.note(task, "waiting for the supervisor")
        with self._one_at_a_time:
            self._board.note(task, "the supervisor is checking")
            self._require_unmoved()
            work = tip_of(self._project, f"refs/heads/{worktree.branch}") or self.tip
            self._check_diff(task, work, worktree)
            self._desk.renew(self.tip)
            if conflicts := self._desk.merge(work, f"Merge {task['id']}: {task['title']}", "--no-ff"):
                raise Rejection(
                    f"merge conflict with {self._plan.settings['branch']} in {_list(conflicts)}", commit=work
                )
            merged = git(self._desk.path, "rev-parse", "HEAD")
            results = self._run_checks(task, merged, worktree)
            for reviewer in self._plan.reviewers:
                self._review(reviewer, task, merged)
            self._require_unmoved()
            with updating(self._project, task) as record:
                if record["status"] != RUNNING:  # a person has blocked it meanwhile
                    return
                record["landing"] = {"commit": merged, "commands": results, **facts}
            git(self._project.root, "update-ref", "-m", f"handrail: {task['id']}", self._ref, merged, self.tip)
            self.tip = merged
            self.settle(task)

    def _require_unmoved(self) -> None:
        name = self._plan.settings["branch"]
        if tip_of(self._project, self._ref) != self.tip:
            raise Halt(
                f"somebody else has moved {name} from {self.tip[:12]}; look at that before you run the crew again"
            )
        if f"\nbranch {self._ref}\n" in (ask_git(self._project.root, "worktree", "list", "--porcelain") or ""):
            raise Halt(f"{name} has been checked out, and a crew never moves a branch under you")

    def _check_diff(self, task: Json, work: str, worktree: Worktree) -> None:
        project, policy, root = self._project, self._plan.policy, self._project.root
        territory = Territory(policy["boundary"], list(self._plan.tasks.values()), project)
        if not ask_git(root, "merge-base", self.tip, work):
            raise Rejection("the branch has lost its history", commit=work)
        changed = git(root, "diff", "--name-only", "--no-renames", "-z", f"{self.tip}...{work}").split("\0")[:-1]
        loose = worktree.uncommitted() if not changed else []
        crossed = [
            f"{name} {why}" for name in changed + loose if (why := territory.objection(task["role"], f"{root}/{name}"))
        ]
        if crossed:
            undo = f"Put it back as {self._plan.settings['branch']} has it"
            raise Rejection(f"it crosses the boundary of {task['role']}: {_list(crossed)}. {undo}", commit=work)
        if not changed:
            raise Rejection("no change was committed" + f"; uncommitted: {_list(loose)}" * bool(loose), commit=work)
        if links := self._links_to_worktrees(work, changed):
            raise Rejection(
                f"{_list(links)} links into a worktree, which will be gone. Use a relative link", commit=work
            )
        commits = git(root, "rev-list", "--reverse", "--topo-order", work, f"^{self.tip}").split()
        event = Commit(Origin(cwd=root), work, *changes_in(root, commits))
        verdict, errors = judge(event, policy, DiskWorld(project, policy, Host(), root))
        if errors:
            raise Halt(f"internal error: {errors[0]}")
        if verdict.action >= Action.ASK:
            raise Rejection(" ".join(verdict.message.split()), commit=work)
        if marked := git(root, "diff", "--name-only", "-G^(<{7}|>{7}) (HEAD|[0-9a-f]{40,})$", f"{self.tip}...{work}"):
            raise Rejection(f"conflict markers are left in {_list(marked.splitlines())}", commit=work)

    def _links_to_worktrees(self, commit: str, names: list[str]) -> list[str]:
        """Through one, a check would pass on files that are not committed."""
        root, entries = self._project.root, Tree(self._project, self._project.root, commit).entries
        links = (name for name in names if (entries.get(name) or "").startswith(SYMLINK))
        targets = {name: Path(git(root, "cat-file", "blob", f"{commit}:{name}")) for name in links}
        return [name for name, target in targets.items() if target.is_relative_to(crew_folder(self._project))]

    def _run_checks(self, task: Json, merged: str, worktree: Worktree) -> list[Json]:
        try:
            with self._runner(merged) as runner:
                results = run_accept(task, runner.place(), self._plan.policy)
                if failure := failure_in(results):
                    loose = worktree.uncommitted()
                    raise Rejection(failure + f"; not committed: {_list(loose)}" * bool(loose), commands=results)
                self._run_verified(runner)
                for name in self._plan.policy["gate"]:
                    # No pass is taken from the cache, since an agent's own worktree may have put it there.
                    gate = runner.run(name, use_cache=False)
                    results.append(
                        {
                            "command": f"handrail gate {name}",
                            "status": int(gate.status != "passed"),
                            "output": gate.output,
                        }
                    )
                    if gate.status != "passed":
                        raise Rejection(f"gate {gate.summary}", commands=results)
        except SetupFailed as error:
            failed = {"command": "[workspace] setup", "status": error.run.status, "output": error.run.excerpt}
            raise Rejection(str(error), commands=[failed], commit=merged) from None
        except Rejection as rejection:
            rejection.facts["commit"] = merged
            raise
        return results

    def _run_verified(self, runner: Runner) -> None:
        for other in with_records(self._project, self._plan.tasks):
            results = run_accept(other, runner.place(), self._plan.policy) if other["status"] == VERIFIED else []
            if failure := failure_in(results):
                raise Rejection(f"the verified task {other['id']} no longer holds: {failure}", commands=results)

    def _review(self, role: str, task: Json, merged: str) -> None:
        plan, project, checkout = self._plan, self._project, Worktree(self._project, f".review-{role}")
        try:
            for _ in range(plan.settings["attempts"]):
                checkout.renew(merged)
                place = prepare(checkout.path, Tree(project, project.root), plan.policy)
                with updating(project, task) as record:
                    record.pop("objection", None)
                shift = run_agent(
                    plan, self._board, role, task, place, briefs.for_reviewer(plan, role, task, str(checkout.path))
                )
                # A program of the user's own may also reject by its exit status.
                by_status = (
                    plan.settings["agent"] and not shift.timed_out and shift.fault and (shift.message or shift.fault)
                )
                with updating(project, task) as record:
                    reason = record.pop("objection", None) or shift.rejection or by_status
                    add_evidence(record, "reviewed", shift.fault, role=role, commit=merged, **shift.as_evidence())
                if reason:
                    raise Rejection(f"{role} rejected it: {reason}", commit=merged)
                if not shift.fault:
                    return
            raise Undecided(f"{role} could not finish its review: {shift.fault}")
        finally:
            checkout.remove()

    def _runner(self, commit: str) -> Runner:
        """Dependencies come from the user's checkout, where no role can have touched them."""
        return Runner(Tree(self._project, self._project.root, commit), self._plan.policy, Origin(agent="supervisor"))


def _list(items: list[str]) -> str:
    return "; ".join(items[:_LISTED]) + f" and {len(items) - _LISTED} more" * (len(items) > _LISTED)
