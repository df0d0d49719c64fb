"""The checks by name, in the order in which they run."""

from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass

from handrail.postgres.bench import Bench
from handrail.postgres.checks import definers, drift, invariants, isolation, policies, registry, sealed
from handrail.postgres.flaws import Flaw


@dataclass(frozen=True)
class Check:
    check: Callable[[Bench], Iterator[Flaw]]
    examined: Callable[[Bench], Sized]
    plant: Callable[[Bench], tuple[str, list[str]]]  # its name, and the migrations that plant it
    noun: str


CHECKS = {
    "policies": Check(policies.check, policies.examined, policies.plant, "policies, tables and views"),
    "isolation": Check(
        isolation.check, isolation.examined, isolation.plant, "tables with policies, and definer functions"
    ),
    "definers": Check(definers.check, definers.examined, definers.plant, "definer functions"),
    "invariants": Check(invariants.check, invariants.examined, invariants.plant, "invariants"),
    "sealed": Check(sealed.check, sealed.examined, sealed.plant, "sealed columns"),
    "drift": Check(drift.check, drift.examined, drift.plant, "functions"),
    "registry": Check(registry.check, registry.examined, registry.plant, "functions"),
}
