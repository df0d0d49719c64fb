"""Run a task's acceptance commands, and keep what they showed."""

from collections.abc import Callable

from handrail.gates.process import environment_in
from handrail.gates.tree import Tree
from handrail.gates.workspace import Workspace
from handrail.model.record import Json
from handrail.repo.git import ask_git
from handrail.tasks.records import RUNNING, VERIFIED, add_evidence, updating
from handrail.text.credentials import mask


def run_accept(task: Json, place: Workspace, policy: Json, progress: Callable[[str], None] | None = None) -> list[Json]:
    """One result a command, up to the first that fails."""
    results = []
    for command in task["accept"]:
        if progress:
            progress(command)
        run = place.run(command, policy["tasks"]["timeout"])
        results.append({"command": mask(command), "status": run.status, "outcome": run.outcome, "output": run.excerpt})
        if run.status != 0:
            break
    return results


def failure_in(results: list[Json]) -> str:
    """Empty if all passed."""
    return next((f"`{each['command']}` failed: {each['outcome']}" for each in results if each["status"] != 0), "")


def verify(task: Json, tree: Tree, policy: Json, *, is_final: bool, progress: Callable[[str], None]) -> Json:
    """Run them on the worktree as it is, and give the record. In a crew, only the supervisor's run `is_final`."""
    top = str(tree.top)
    results = run_accept(task, Workspace(tree.top, environment_in(tree.top)), policy, progress)
    commit = tree.project.git_dir and ask_git(top, "rev-parse", "--verify", "HEAD")
    failure = failure_in(results)
    with updating(tree.project, task) as record:
        # What a crew has landed on its own branch is not refuted by a checkout that lacks it.
        landed = [each["commit"] for each in record["evidence"] if each["kind"] == "verified" and "attempt" in each]
        is_elsewhere = landed and failure and ask_git(top, "merge-base", "--is-ancestor", landed[-1], "HEAD") is None
        is_final &= record["status"] != RUNNING and not is_elsewhere
        add_evidence(
            record,
            ("refuted" if failure else "verified") if is_final else "checked",
            failure,
            commit=commit.strip() if commit else None,
            uncommitted=bool(commit and ask_git(top, "status", "--porcelain")),
            commands=results,
        )
        record["passed_on"] = None if failure else content_of(tree.afresh())
        if is_final and (not failure or record["status"] == VERIFIED):
            record.update(status="open" if failure else VERIFIED, reason="")
    return record


def content_of(tree: Tree) -> str:
    return tree.digest(tree.entries)
