"""`handrail gate`"""

from typing import Annotated

import typer

from handrail.commands.options import AsJson, open_for_records
from handrail.commands.output import pick, print_json, say, show_output, working
from handrail.gates.baseline import Baseline, session_baseline
from handrail.gates.runner import Runner
from handrail.gates.tree import Tree
from handrail.model.events import Origin
from handrail.model.record import Json
from handrail.model.verdicts import GateResult, UserError
from handrail.snapshots.calls import latest_session


def gate(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Only these gates.")] = None,
    commit: Annotated[
        str | None, typer.Option(metavar="REV", help="Check this commit's tree instead of the working tree.")
    ] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Run even what has passed on this content.")] = False,
    as_json: AsJson = False,
) -> int:
    """Run the gates. A pass is remembered for as long as its inputs stay the same."""
    context = open_for_records()
    project, policy = context.project, context.policy
    if not policy.gate:
        raise UserError(f"there are no gates; add a [gate.NAME] with a `run` command to {project.policy_file}.")
    chosen = pick(names, [f"gate.{name}" for name in policy.gate], "gate") if names else None
    wanted = [name for name in policy.gate if chosen is None or f"gate.{name}" in chosen]
    tree = Tree(context, None if commit is None else context.git().require_commit(commit))
    # Only an agent's session has a beginning, before which failures could be old.
    session = context.agent_session() or (context.is_agents_shell() and latest_session(project.state_dir))
    baseline = session_baseline(tree, session) if session else Baseline()
    results = run_gates(wanted, tree, baseline, use_cache=not no_cache, quietly=as_json)
    ok = all(result.status == "passed" for result in results)
    if as_json:
        print_json({"ok": ok, "gates": list(map(as_object, results))})
    return 0 if ok else 1


def run_gates(
    names: list[str], tree: Tree, baseline: Baseline, *, use_cache: bool = True, quietly: bool
) -> list[GateResult]:
    results = []
    with Runner(tree, Origin(), baseline=lambda: baseline) as runner:
        for name in names:
            with working(f"Running {name}"):
                results.append(result := runner.run(name, use_cache=use_cache))
            if not quietly:
                show_result(result)
    return results


def show_result(result: GateResult) -> None:
    say(result.summary, "ok" if result.status == "passed" else "red")
    show_output(result.output)


def as_object(result: GateResult) -> Json:
    keys = ("name", "status", "proof", "cached", "seconds", "reason", "output", "failing", "old", "flaky")
    return {key: getattr(result, key) for key in keys}
