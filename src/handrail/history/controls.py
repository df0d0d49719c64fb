"""Each control of a policy, with when it was last proven and last fired."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from handrail.gates.records import Records
from handrail.guards import configured
from handrail.model.record import Json
from handrail.policy.postgres import configured_checks
from handrail.prove.guards import COMMIT, guard_names
from handrail.prove.record import last_proof
from handrail.repo.project import Project


@dataclass(frozen=True)
class Control:
    name: str
    mode: str
    proof: str
    proven_at: float | None
    fired_at: float | None


def controls(project: Project, policy: Json, fired: Mapping[str, float]) -> Iterator[Control]:
    for name, module, settings in configured(policy):
        if module == "gate":
            records = Records(project, settings["name"])
            proof = records.standing(settings, Path(project.top_of("."))), records.proven_at()
        else:
            proof = ("off", None) if settings["mode"] == "off" else last_proof(project, policy, name)
        yield Control(name, settings["mode"], *proof, fired.get(name))
    others = [COMMIT] * (COMMIT in guard_names(project, policy))
    for name in (*others, *(f"db.{check}" for check in configured_checks(policy["postgres"]))):
        yield Control(name, "block", *last_proof(project, policy, name), fired.get(name))
