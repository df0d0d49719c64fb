"""What is particular to the keys of `[postgres]`."""

import re

from handrail.model.settings import Defect, Postgres

CHECK_KEYS = {
    "policies": None,
    "isolation": None,
    "definers": None,
    "invariants": "invariant",
    "sealed": "sealed",
    "drift": None,
    "registry": "functions",
}
DISCOVERED = "(the usual folder)"  # in place of the migrations' paths
_CLAIMS = "request.jwt.claims"
_JWT = {
    _CLAIMS: '{"sub": "{user}", "role": "{role}", "email": "{user}@example.com"}',
    "request.jwt.claim.sub": "{user}",
    "request.jwt.claim.role": "{role}",
}


def configured_checks(settings: Postgres | None) -> list[str]:
    """An empty `[postgres.functions]` counts: it allows no function."""
    if not settings:
        return []
    return [name for name, key in CHECK_KEYS.items() if not key or getattr(settings, key) not in (None, [], ())]


def as_settings(value: object) -> object:
    return (_JWT if value == _CLAIMS else {value: "{user}"}) if isinstance(value, str) else value


def names_user(settings: dict[str, str]) -> dict[str, str]:
    if plain := [name for name in settings if not re.fullmatch(r"\w+(?:\.\w+)+", name)]:
        raise ValueError(f"{plain[0]!r} is not the name of a custom setting, such as app.user_id")
    if not any("{user}" in template for template in settings.values()):
        raise ValueError("no value holds {user}")
    return settings


def signature(value: str) -> str:
    if not re.fullmatch(r"(?s).+\(.*\)\s*", value):
        raise ValueError('give the function with its argument types, in quotes, as in "public.f(integer,uuid)"')
    return value


def check_name(value: str) -> str:
    if value not in CHECK_KEYS:
        raise ValueError(f"{value!r} is none of {', '.join(CHECK_KEYS)}")
    return value


def default_defect(settings: Postgres | None) -> Defect:
    """For a gate that runs `handrail db check` and declares none."""
    return Defect(
        name="a policy on a table without row-level security",
        expect="handrail_planted",
        migrations=settings.migrations if settings and settings.migrations else (DISCOVERED,),
        content="create table public.handrail_planted (id int);"
        " create policy planted on public.handrail_planted using (true);\n",
    )
