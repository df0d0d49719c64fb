"""Check a range of commits: by the guards, by the gates, and against the checks and the policy that it began with."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from handrail.gates.baseline import Baseline
from handrail.gates.runner import Runner
from handrail.gates.tree import Tree
from handrail.green.checks import dead_check
from handrail.green.compare import compare
from handrail.green.sides import Sides
from handrail.model.context import Context
from handrail.model.events import Commit, Origin
from handrail.model.settings import Policy
from handrail.model.verdicts import Action, GateResult, PolicyError, Verdict
from handrail.model.weakenings import Comparison, Weakening
from handrail.policy.compiler import compile_policy
from handrail.repo.files import read_text
from handrail.repo.project import POLICY_FILE, Project
from handrail.service.journal import Journal
from handrail.service.pipeline import decide, dry_request

_GUARD = "fake_green"


@dataclass(frozen=True)
class Range:
    """From where the work began, since its base may have moved on, to its head."""

    start: Tree
    tip: Tree

    @classmethod
    def of(cls, context: Context, base: str, head: str) -> "Range":
        return cls(Tree(context, context.git().line("merge-base", base, head) or base), Tree(context, head))

    @property
    def changes_policy(self) -> bool:
        return self.start.entries.get(POLICY_FILE) != self.tip.entries.get(POLICY_FILE)

    def run_gates(self, names: list[str], each: Callable[[GateResult], None] = lambda _: None) -> list[GateResult]:
        results = []
        with self._runner(self.tip.context) as runner:
            for name in names:
                results.append(runner.run(name))
                each(results[-1])
        return results

    def comparison(self, event: Commit) -> Comparison | None:
        """Under the policy that it began with, so that it cannot switch this off."""
        context = self._at_start()
        if not context.policy.is_on(_GUARD):
            return None
        with self._runner(context) as runner:
            found = list(self._weakened_policy(event, runner))
            gates = [gate for gate in context.policy.gate.values() if gate.when]
            return compare(Tree(context, self.start.commit), runner.tree, gates, runner, found)

    def judge(self, comparison: Comparison | None) -> Verdict:
        """It only warns where the base has no table for it, as before an upgrade."""
        context = self._at_start()
        guard = context.policy.guards[_GUARD]
        guard = guard if self._has_table() or guard.mode == "off" else guard.replace(mode="warn")
        policy = context.policy.replace(guards=context.policy.guards | {_GUARD: guard})
        return judge_comparison(context.replace(policy=policy), comparison)

    def _weakened_policy(self, event: Commit, runner: Runner) -> Iterator[Weakening]:
        context, former, present = runner.context, runner.context.policy, self.tip.context.policy
        if former is present:
            return
        refused, still = (decide(dry_request(event, each)).rulings for each in (context, self.tip.context))
        objections = [
            " ".join(ruling.message.removeprefix("GUARDRAIL: ").split("\n")[:2])
            for ruling in refused
            if ruling.action >= Action.ASK and ruling not in still
        ]
        for gate in (gate for gate in former.gate.values() if gate.when and gate != present.gate.get(gate.name)):
            result, successor = runner.run(gate.name), present.gate.get(gate.name)
            if result.status != "passed":
                objections += [f"gate {result.summary}"] if "commit" in gate.when else []
            elif successor and successor.run != gate.run:
                now, sides = runner.known(successor, runner.tree), Sides(runner.tree, runner.tree)
                yield from dead_check(successor, sides, runner, now, [POLICY_FILE], gate)
        evidence = "; ".join(" ".join(each.split()) for each in objections)
        kind = "policy" if objections else "relaxed"
        yield Weakening(kind, POLICY_FILE, POLICY_FILE, evidence or "the policy was changed", is_shown=bool(objections))

    def _runner(self, context: Context) -> Runner:
        start = Tree(context, self.start.commit)
        return Runner(Tree(context, self.tip.commit), Origin(), baseline=lambda: Baseline((start,)))

    def _at_start(self) -> Context:
        former = (
            _compiled(self.start.text(POLICY_FILE), self.tip.project)
            if self.changes_policy and POLICY_FILE in self.start.entries
            else None
        )
        return self.tip.context.replace(policy=former[1]) if former else self.tip.context

    def _has_table(self) -> bool:
        """A policy that is in neither commit is the user's own."""
        is_committed = POLICY_FILE in self.start.entries or POLICY_FILE in self.tip.entries
        text = self.start.text(POLICY_FILE) if is_committed else read_text(self.tip.project.policy_file)
        compiled = _compiled(text or "")
        return bool(compiled and _GUARD in compiled[0])


def judge_comparison(
    context: Context, comparison: Comparison | None, journal: Journal | None = None, session: str = ""
) -> Verdict:
    """The event has no changes, so no other guard has anything to say."""
    request = dry_request(Commit(Origin(session, cwd=context.top), ""), context)
    return decide(request.replace(views=request.views.replace(comparison=comparison), journal=journal or Journal()))


def _compiled(text: str, project: Project | None = None) -> tuple[dict[str, object], Policy] | None:
    try:
        return compile_policy(text, POLICY_FILE, project)
    except PolicyError:
        return None
