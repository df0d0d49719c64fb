"""Each control of a policy, with when it was last proven and last fired."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from handrail.gates.records import GateRecords
from handrail.model.context import Context
from handrail.policy.postgres import configured_checks
from handrail.prove.commits import COMMIT
from handrail.prove.guards import guard_names
from handrail.prove.record import last_proof


@dataclass(frozen=True)
class Control:
    name: str
    mode: str
    proof: str
    proven_at: float | None
    fired_at: float | None


def controls(context: Context, fired: Mapping[str, float]) -> Iterator[Control]:
    policy = context.policy
    for name, guard in policy.guards.items():
        if name.startswith("gate."):
            records = GateRecords(context, policy.gate[name.removeprefix("gate.")])
            proof = records.standing(), records.proven_at()
        else:
            proof = last_proof(context, name) if policy.is_on(name) else ("off", None)
        yield Control(name, guard.mode, *proof, fired.get(name))
    others = [COMMIT] if COMMIT in guard_names(context) else []
    for name in (*others, *(f"db.{check}" for check in configured_checks(policy.postgres))):
        yield Control(name, "block", *last_proof(context, name), fired.get(name))
