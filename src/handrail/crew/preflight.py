"""What must hold before a crew may spend anything."""

import os
import re
import shutil
from collections.abc import Iterator
from itertools import permutations

from handrail import __version__
from handrail.crew.board import Board
from handrail.crew.plan import Plan
from handrail.crew.worktrees import is_checked_out
from handrail.gates.records import PROVEN, GateRecords, digest
from handrail.gates.tree import Tree
from handrail.hosts.git.install import keep_hooked
from handrail.hosts.wiring import Wiring
from handrail.model.settings import Pattern
from handrail.prove.commits import COMMIT, prove_commits
from handrail.prove.guards import guard_names, prove_guards
from handrail.repo import patterns
from handrail.repo.project import BRANCH_PREFIX, Project
from handrail.service.setup import Setup, chosen_setups


def obstacles(plan: Plan, board: Board) -> list[str]:
    context = plan.context
    head = context.git().commit("HEAD") if context.project.git_dir else None
    if not head:
        return ["a crew needs a git repository with a commit"]
    if not plan.workers:
        return [f"no task in {context.policy.tasks.dir}/ has a `role`; see `handrail task add --help`"]
    tree, committed = Tree(context), Tree(context, head)
    found = [*_contract(plan, tree, committed), *_overlaps(plan, tree), *_setting(plan), *_gates(plan)]
    return found or list(_guards(plan, board))


def contract_files(plan: Plan, tree: Tree) -> list[str]:
    lists = (plan.settings.contract, *(task.frozen for task in plan.tasks.values()))
    return sorted({path for wanted in lists for path in tree.select(wanted)[0]})


def _contract(plan: Plan, tree: Tree, committed: Tree) -> Iterator[str]:
    if not plan.settings.contract:
        yield "the contract is missing: name the files that the roles build against in [crew] contract"
    frozen = {f"{id}'s `frozen`": task.frozen for id, task in plan.tasks.items()}
    for source, wanted in {"[crew] contract": plan.settings.contract, **frozen}.items():
        yield from (f"the contract is missing: no file matches {text} of {source}" for text in tree.select(wanted)[1])
    for path in sorted({*contract_files(plan, tree), *contract_files(plan, committed)}):
        if not (path in committed.entries and path in tree.entries) or tree.digest([path]) != committed.digest([path]):
            yield f"the contract has uncommitted changes: {path}"


def _overlaps(plan: Plan, tree: Tree) -> Iterator[str]:
    project, ownership = plan.context.project, plan.ownership
    lists = [[each for each in role.writes if not each.negated] for role in plan.roles.values()]
    imagined = (
        path
        for one, other in permutations(lists, 2)
        for outer in one
        for inner in other
        for path in _blends(outer, inner, project)
    )
    seen = set()
    for path in (*(os.path.join(project.root, name) for name in tree.entries), *imagined):
        owners = tuple(ownership.owners(path))
        if len(owners) > 1 and owners not in seen and not (ownership.is_shared(path) or ownership.closed_to_all(path)):
            seen.add(owners)
            place = f"as at {project.display(path)}; narrow one, or list it in [crew] shared"
            yield f"the boundaries of {' and '.join(owners)} overlap, {place}"


def _blends(outer: Pattern, inner: Pattern, project: Project) -> Iterator[str]:
    """Paths that the outer pattern matches and the inner one may. A plain name is taken to mean the one at the root."""
    yield patterns.example(outer, project)
    if "*" in inner.glob:
        filler = os.path.relpath(patterns.example(inner, project), project.root)
        is_folder = "." not in os.path.basename(outer.glob) and "*" not in outer.glob
        glob = outer.glob.rstrip("/") + "/*" if is_folder or outer.glob.endswith("/") else outer.glob
        for text in (filler, os.path.basename(filler), os.path.basename(filler).partition(".")[0]):
            blend = re.sub(r"\*+(?=[^*]*$)", text.replace("\\", ""), glob)
            # In gitignore's terms `a.py/b.css` matches `*.py` too, but no such folder will be made.
            if not re.search(r"\w\.\w+/", blend):
                yield patterns.example(outer.replace(glob=blend), project)


def _setting(plan: Plan) -> Iterator[str]:
    context, branch = plan.context, plan.settings.branch
    if not context.git().succeeds("check-ref-format", f"refs/heads/{branch}") or f"{branch}/".startswith(BRANCH_PREFIX):
        yield f"{branch!r} cannot be the name of [crew] branch"
    if is_checked_out(context, branch):
        yield f"{branch} is checked out, and a crew never moves a branch under you; switch away, or set [crew] branch"
    program = plan.settings.agent[0] if plan.settings.agent else plan.adapter.program
    path = os.path.join(context.top, program) if "/" in program else program
    if not shutil.which(path, path=context.env.get("PATH")):
        yield f"the agent {program} is not installed or cannot be run"
    if not context.policy.is_on("boundary"):
        plan.tell("boundary is off, so only the supervisor will notice a role that crosses its own", "warning")


def _gates(plan: Plan) -> Iterator[str]:
    for name, gate in plan.context.policy.gate.items():
        standing = GateRecords(plan.context, gate).standing()
        if standing != PROVEN:
            yield f"gate {name} is not proven ({standing}); run `handrail prove {name}`"


def _guards(plan: Plan, board: Board) -> Iterator[str]:
    """After a crash they are not proven again, unless the policy, the hooks or handrail have changed."""
    context = plan.context
    # A program of the user's own may run any host that the project has hooked.
    setups = chosen_setups(context, [] if plan.settings.agent else [plan.adapter.host.name])
    wirings = {setup: setup.wiring() for setup in setups}
    stamp = digest(context.policy, [repr((each.handlers, each.env)) for each in wirings.values()], __version__)
    problem = keep_hooked(context) if any(each.handlers for each in wirings.values()) else None
    if problem:
        yield problem
    elif not (board.has_crashed and board.state.proven == stamp):
        plan.tell("proving the guards", "crew")
        faults = [_faults(plan, setup, wiring) for setup, wiring in wirings.items()]
        found = [text for texts in faults for text in texts]
        if not all(faults):  # one proven host will do, since nothing says which of them the agent runs
            for text in found:
                plan.tell(text, "warning")
            found = []
        if COMMIT in guard_names(context) and prove_commits(context).status == "dead":
            found.append(f"these guards are not proven: {COMMIT}; see `handrail prove`")
        board.change(proven=None if found else stamp)
        yield from found


def _faults(plan: Plan, setup: Setup, wiring: Wiring) -> list[str]:
    context = plan.context
    for step in setup.adapter.steps_left(context, wiring) if wiring.handlers else ():
        plan.tell(step, "warning")
    dead = [proof.name for proof in prove_guards(setup, wiring, guard_names(context)) if proof.status == "dead"]
    if not dead:
        return []
    summary = f"under {setup.host.title}, these guards are not proven: {', '.join(dead)}; see `handrail prove`"
    return [*(check.message for check in wiring.checks), summary]
