"""The kinds of value that `handrail.toml` holds, and how each is read."""

import os
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainValidator

from handrail.repo.patterns import compile_pattern
from handrail.shell.matching import compile_command
from handrail.text import units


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


def _command(value: object) -> dict[str, Any]:
    if not isinstance(value, str):
        raise ValueError("must be a command in quotes")
    return compile_command(value)


def _regex(value: str) -> str:
    try:
        re.compile(value)
    except re.error as error:
        raise ValueError(f"{value!r} is not a regular expression: {error}") from None
    return value


def listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _within_project(patterns: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if outside := [each["text"] for each in patterns if each["home"] or each["glob"].startswith("../")]:
        raise ValueError(f"{outside[0]!r} is outside the project")
    return patterns


def _not_blank(value: str) -> str:
    if not value.strip() or "\0" in value:
        raise ValueError("must not be empty" if "\0" not in value else "must not hold a NUL character")
    return value


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w.:-]{0,79}", value):
        raise ValueError("a name takes letters, digits and `_ - . :`")
    return value


def _role_name(value: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,59}", value):
        raise ValueError("a role's name takes letters, digits, `_` and `-`")
    return value


def _folder(value: str) -> str:
    if (folder := os.path.normpath(value)).partition("/")[0] in ("", ".", "..", "~"):
        raise ValueError(f"{value!r} must be a folder below the project's root")
    return folder


def _checked_pattern(value: object) -> object:
    return _pattern(value)["text"]


ONE_OR_MORE = BeforeValidator(listed, json_schema_input_type=str | list[str])
Patterns = Annotated[list[Annotated[Any, PlainValidator(_pattern)]], ONE_OR_MORE]
ProjectPatterns = Annotated[Patterns, AfterValidator(_within_project)]
Text = Annotated[str, AfterValidator(_not_blank)]
Texts = Annotated[list[Text], ONE_OR_MORE]
Name = Annotated[str, AfterValidator(_name)]
Commands = Annotated[list[Annotated[Any, PlainValidator(_command)]], ONE_OR_MORE]
Regexes = Annotated[list[Annotated[str, AfterValidator(_regex)]], ONE_OR_MORE]
Duration = Annotated[Any, PlainValidator(_seconds, json_schema_input_type=str)]
Limits = dict[
    Annotated[str, BeforeValidator(_checked_pattern)],
    Annotated[Any, PlainValidator(_limit, json_schema_input_type=str | list[str])],
]
Mode = Annotated[Literal["block", "ask", "warn", "off"], BeforeValidator(lowered)]
Switch = Annotated[Literal["on", "off"], BeforeValidator(lowered)]

RoleName = Annotated[str, AfterValidator(_role_name)]
Folder = Annotated[Text, AfterValidator(_folder)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, validate_default=True)
