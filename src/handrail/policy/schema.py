"""Every key of `handrail.toml`, with its default. Dumping a validated policy gives the guards' plain settings."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, field_serializer

from handrail import units
from handrail.patterns import compile_pattern


def _pattern(value: object) -> dict[str, Any]:
    if not isinstance(value, str):
        raise ValueError("must be a pattern in quotes")
    return compile_pattern(value)


def _seconds(value: object) -> int:
    if not (isinstance(value, str) and (seconds := units.quantity(value, units.SECONDS))):
        raise ValueError(f'{value!r} is not a duration such as "90s", "30m" or "2h"')
    return seconds


def _limit(value: object) -> dict[str, int]:
    limit = {}
    for item in value if isinstance(value, list) and value else [value]:
        if isinstance(item, str) and (size := units.quantity(item, units.BYTES)):
            limit["bytes"] = size
        elif isinstance(item, str) and (lines := units.quantity(item, units.LINES)):
            limit["lines"] = lines
        else:
            raise ValueError(f'{item!r} is not a size such as "40 kB" or "200 lines"')
    return limit


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _checked_pattern(value: object) -> object:
    return _pattern(value)["text"]


Patterns = Annotated[list[Annotated[Any, PlainValidator(_pattern)]], BeforeValidator(_listed)]
Duration = Annotated[Any, PlainValidator(_seconds)]
Limits = dict[Annotated[str, BeforeValidator(_checked_pattern)], Annotated[Any, PlainValidator(_limit)]]
Mode = Annotated[Literal["block", "ask", "warn", "off"], BeforeValidator(_lowered)]
Switch = Annotated[Literal["on", "off"], BeforeValidator(_lowered)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, validate_default=True)


class FalseDone(Table):
    mode: Mode = "block"


class Secrets(Table):
    mode: Mode = "block"
    allow: Patterns = [
        *(f"{name}.{kind}" for kind in ("example", "sample", "template", "dist") for name in ("*.env", ".env.*")),
        *(f"**/{folder}/**/fixtures/**" for folder in ("test", "tests", "spec", "__tests__")),
        "__fixtures__/",
        "testdata/",
    ]


class ContextCap(Table):
    mode: Mode = "block"
    limits: Limits = {
        "CLAUDE.md": "40 kB",
        "CLAUDE.local.md": "40 kB",
        "AGENTS.md": "40 kB",
        "MEMORY.md": ["25 kB", "200 lines"],
    }

    @field_serializer("limits")
    def _as_patterns(self, limits: dict[str, dict[str, int]]) -> list[dict[str, Any]]:
        return [compile_pattern(pattern) | limit for pattern, limit in limits.items()]


class RetryLoop(Table):
    mode: Mode = "block"
    strikes: int = Field(default=2, ge=1, le=100)
    expires: Duration = "2h"


class Approval(Table):
    mode: Switch = "on"


class Policy(Table):
    on_error: Annotated[Literal["allow", "block"], BeforeValidator(_lowered)] = "allow"
    false_done: FalseDone = FalseDone()
    secrets: Secrets = Secrets()
    context_cap: ContextCap = ContextCap()
    retry_loop: RetryLoop = RetryLoop()
    approval: Approval = Approval()
