"""The keys of `[postgres]`."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from handrail.policy.values import Table, Text, Texts, lowered

CHECK_KEYS = {
    "policies": None,
    "definers": None,
    "invariants": "invariant",
    "sealed": "sealed",
    "drift": None,
    "registry": "functions",
}
_CLAIMS = "request.jwt.claims"
_JWT = {
    _CLAIMS: '{"sub": "{user}", "role": "{role}", "email": "{user}@example.com"}',
    "request.jwt.claim.sub": "{user}",
    "request.jwt.claim.role": "{role}",
}


def configured_checks(settings: dict[str, Any] | None) -> list[str]:
    """An empty `[postgres.functions]` counts: it allows no function."""
    return [name for name, key in CHECK_KEYS.items() if settings and (not key or settings[key] not in (None, []))]


def _as_settings(value: object) -> object:
    return (_JWT if value == _CLAIMS else {value: "{user}"}) if isinstance(value, str) else value


def _names_user(settings: dict[str, str]) -> dict[str, str]:
    if plain := [name for name in settings if not re.fullmatch(r"\w+(?:\.\w+)+", name)]:
        raise ValueError(f"{plain[0]!r} is not the name of a custom setting, such as app.user_id")
    if not any("{user}" in template for template in settings.values()):
        raise ValueError("no value holds {user}")
    return settings


def _signature(value: str) -> str:
    if not re.fullmatch(r"(?s).+\(.*\)\s*", value):
        raise ValueError('give the function with its argument types, in quotes, as in "public.f(integer,uuid)"')
    return value


def _check(value: str) -> str:
    if value not in CHECK_KEYS:
        raise ValueError(f"{value!r} is none of {', '.join(CHECK_KEYS)}")
    return value


Identity = Annotated[
    dict[str, str],
    BeforeValidator(_as_settings, json_schema_input_type=str | dict[str, str]),
    AfterValidator(_names_user),
]


class Invariant(Table):
    table: Text
    holds: Text


class Accept(Table):
    check: Annotated[str, BeforeValidator(lowered), AfterValidator(_check)]
    object: Text
    reason: Text


class Postgres(Table):
    migrations: Texts = Field(min_length=1)
    seed: Texts = Field(default=[])
    preset: Annotated[Literal["supabase"] | None, BeforeValidator(lowered)] = None
    roles: Texts = Field(default=["anon", "authenticated"], min_length=1)
    anonymous: Texts = Field(default=["anon", "anonymous", "web_anon"])
    users: Text | None = None
    identity: Identity = _JWT
    sealed: Texts = Field(default=[])
    invariant: list[Invariant] = Field(default=[])
    functions: dict[Annotated[str, AfterValidator(_signature)], Texts] | None = None
    accept: list[Accept] = Field(default=[])

    def defect(self) -> dict[str, Any]:
        """For a gate that runs `handrail db check` and declares none."""
        return {
            "name": "a policy on a table without row-level security",
            "expect": "handrail_planted",
            "migrations": self.migrations,
            "content": "create table public.handrail_planted (id int);"
            " create policy planted on public.handrail_planted using (true);\n",
        }
