"""What a check reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Flaw:
    check: str
    object: str  # schema.name
    message: str
    role: str | None = None
    user: str | None = None  # who was signed in
    statement: str | None = None
    fix: str | None = None
    policy: str | None = None
    script: str | None = None  # for psql
    deeds: tuple[str, ...] = ()  # what it lets someone do, where one message has several


class Ungranted(Flaw):
    """A policy that only Supabase's automatic grants would let anyone reach."""


class Undecided(Flaw):
    """A probe that showed neither a defect nor its absence."""
