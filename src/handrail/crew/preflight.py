"""What must hold before a crew may spend anything."""

import os
import re
import shutil
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

from handrail import __version__
from handrail.crew import Plan
from handrail.crew.board import Board
from handrail.crew.worktrees import tip_of
from handrail.gates.records import PROVEN, Records, digest
from handrail.gates.tree import Tree
from handrail.guards.territory import Territory
from handrail.hosts import adapter_for
from handrail.hosts.claude import headless
from handrail.hosts.claude.health import read_wiring
from handrail.hosts.git.install import keep_hooked
from handrail.model.record import Json
from handrail.prove.guards import COMMIT, guard_names, prove_commits, prove_guards
from handrail.repo import patterns
from handrail.repo.git import ask_git
from handrail.repo.project import BRANCH_PREFIX


def obstacles(plan: Plan, board: Board) -> list[str]:
    project = plan.project
    if not (project.git_dir and (head := tip_of(project, "HEAD"))):
        return ["a crew needs a git repository with a commit"]
    if not plan.workers:
        return [f"no task in {plan.policy['tasks']['dir']}/ has a `role`; see `handrail task add --help`"]
    tree, committed = Tree(project, project.root), Tree(project, project.root, head)
    found = [*_contract(plan, tree, committed), *_overlaps(plan, tree), *_setting(plan), *_gates(plan)]
    return found or list(_guards(plan, board))


def contract_files(plan: Plan, tree: Tree) -> list[str]:
    lists = (plan.settings["contract"], *(task["frozen"] for task in plan.tasks.values()))
    return sorted({path for wanted in lists for path in tree.select(wanted)[0]})


def _contract(plan: Plan, tree: Tree, committed: Tree) -> Iterator[str]:
    if not plan.settings["contract"]:
        yield "the contract is missing: name the files that the roles build against in [crew] contract"
    frozen = {f"{id}'s `frozen`": task["frozen"] for id, task in plan.tasks.items()}
    for source, wanted in {"[crew] contract": plan.settings["contract"], **frozen}.items():
        yield from (f"the contract is missing: no file matches {text} of {source}" for text in tree.select(wanted)[1])
    for path in sorted({*contract_files(plan, tree), *contract_files(plan, committed)}):
        if not (path in committed.entries and path in tree.entries) or tree.digest([path]) != committed.digest([path]):
            yield f"the contract has uncommitted changes: {path}"


def _overlaps(plan: Plan, tree: Tree) -> Iterator[str]:
    project = plan.project
    territory = Territory(plan.policy["boundary"], list(plan.tasks.values()), project)
    lists = [[each for each in role["writes"] if not each["negated"]] for role in plan.policy["role"].values()]
    imagined = (
        path
        for one, other in permutations(lists, 2)
        for outer in one
        for inner in other
        for path in _blends(outer, inner, plan)
    )
    seen = set()
    for path in (*(os.path.join(project.root, name) for name in tree.entries), *imagined):
        owners = tuple(territory.owners(path))
        if len(owners) > 1 and owners not in seen and not (territory.is_shared(path) or territory.closed_to_all(path)):
            seen.add(owners)
            place = f"as at {project.display(path)}; narrow one, or list it in [crew] shared"
            yield f"the boundaries of {' and '.join(owners)} overlap, {place}"


def _blends(outer: Json, inner: Json, plan: Plan) -> Iterator[str]:
    """Paths that the outer pattern matches and the inner one may. A plain name is taken to mean the one at the root."""
    yield patterns.example(outer, plan.project)
    if "*" in inner["glob"]:
        filler = os.path.relpath(patterns.example(inner, plan.project), plan.project.root)
        is_folder = "." not in os.path.basename(outer["glob"]) and "*" not in outer["glob"]
        glob = outer["glob"].rstrip("/") + "/*" if is_folder or outer["glob"].endswith("/") else outer["glob"]
        for text in (filler, os.path.basename(filler), os.path.basename(filler).partition(".")[0]):
            blend = re.sub(r"\*+(?=[^*]*$)", text.replace("\\", ""), glob)
            # In gitignore's terms `a.py/b.css` matches `*.py` too, but no such folder will be made.
            if not re.search(r"\w\.\w+/", blend):
                yield patterns.example(outer | {"glob": blend}, plan.project)


def _setting(plan: Plan) -> Iterator[str]:
    root, branch = plan.project.root, plan.settings["branch"]
    if ask_git(root, "check-ref-format", f"refs/heads/{branch}") is None or f"{branch}/".startswith(BRANCH_PREFIX):
        yield f"{branch!r} cannot be the name of [crew] branch"
    if f"\nbranch refs/heads/{branch}\n" in (ask_git(root, "worktree", "list", "--porcelain") or ""):
        yield f"{branch} is checked out, and a crew never moves a branch under you; switch away, or set [crew] branch"
    program = (plan.settings["agent"] or [headless.PROGRAM])[0]
    if not shutil.which(os.path.join(root, program) if "/" in program else program):
        yield f"the agent {program} is not installed or cannot be run"
    if plan.policy["boundary"]["mode"] == "off":
        plan.tell("boundary is off, so only the supervisor will notice a role that crosses its own", "warning")


def _gates(plan: Plan) -> Iterator[str]:
    for name, gate in plan.policy["gate"].items():
        if (standing := Records(plan.project, name).standing(gate, Path(plan.project.root))) != PROVEN:
            yield f"gate {name} is not proven ({standing}); run `handrail prove {name}`"


def _guards(plan: Plan, board: Board) -> Iterator[str]:
    """After a crash they are not proven again, unless the policy, the hooks or handrail have changed."""
    project, wiring = plan.project, read_wiring(plan.project)
    stamp = digest(plan.policy, repr(wiring), __version__)
    if wiring.handlers and (problem := keep_hooked(project)):
        yield problem
    elif not (board.has_crashed and board.state["proven"] == stamp):
        plan.tell("proving the guards", "crew")
        names = guard_names(project, plan.policy)
        proofs = [*prove_guards(project, plan.policy, adapter_for("claude"), wiring, names)]
        proofs += [prove_commits(project, plan.policy)] if COMMIT in names else []
        if dead := [proof.name for proof in proofs if proof.status == "dead"]:
            yield from (check.message for check in wiring.checks)
            yield f"these guards are not proven: {', '.join(dead)}; see `handrail prove`"
        with board.changing() as state:
            state["proven"] = None if dead else stamp
