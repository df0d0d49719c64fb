"""Read a TOML file into a model, and word its errors for the person who wrote it."""

import difflib
import re
import tomllib
from collections.abc import Sequence
from types import NoneType
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from handrail.model.record import Json
from handrail.model.verdicts import PolicyError

_EXPECTED = {"model_type": "a table", "dict_type": "a table", "list_type": "a list", "int_type": "a whole number"}


class InvalidKeys(PolicyError):
    def __init__(self, message: str, locations: Sequence[Sequence[str | int]]) -> None:
        super().__init__(message)
        self.locations = locations


def parse(text: str | None, path: str) -> Json:
    """`text` is None for a file that cannot be read. Raises PolicyError."""
    if text is None:
        raise PolicyError(f"{path}: cannot be read.")
    text = text.removeprefix("\ufeff")
    if undecodable := re.search("[\0\udc80-\udcff]", text):
        line = text.count("\n", 0, undecodable.start()) + 1
        raise PolicyError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        found = re.match(r"line (\d+)", place)
        line = int(found[1]) if found else len(text.splitlines())
        raise PolicyError(f"{path}, line {line}: not valid TOML: {cause}.") from None


def validate(model: type[BaseModel], tables: Json, text: str, path: str) -> BaseModel:
    """Raises PolicyError."""
    try:
        return model.model_validate(tables)
    except ValidationError as error:
        problems = sorted((line_of(problem["loc"], text), _cause(problem, model)) for problem in error.errors())
        message = " ".join(f"{path}, line {line}: {cause}" for line, cause in problems[:3])
        raise InvalidKeys(message, [problem["loc"] for problem in error.errors()]) from None


def _cause(problem: ErrorDetails, model: type[BaseModel]) -> str:
    keys = [key for key in problem["loc"] if isinstance(key, str) and key != "[key]"]
    name = ".".join(keys)
    if problem["type"] == "extra_forbidden":
        return f"unknown key `{name}`. {_suggestion(keys, model)}"
    if problem["type"] == "value_error":
        return f"`{name}`: {problem['ctx']['error']}."
    if problem["type"] in ("too_short", "string_too_short"):
        return f"`{name}` must not be empty."
    if problem["type"] == "missing":
        return f"`{name}` is missing."
    expected = _EXPECTED.get(problem["type"]) or problem["msg"].removeprefix("Input should be ")
    return f"`{name}` must be {expected}, not {problem['input']!r}."


def _suggestion(keys: list[str], model: type[BaseModel]) -> str:
    *parents, key = keys
    if parents and key == "on_error":
        return "It belongs at the top of the file, before any table."
    table: Any = model
    for parent in parents:
        is_model = isinstance(table, type) and issubclass(table, BaseModel)
        table = table.model_fields[f"{parent}_"].annotation if is_model else get_args(table)[-1]
        table = get_args(table)[0] if NoneType in get_args(table) else table
    table = get_args(table)[-1] if get_args(table) else table  # an array of tables
    valid = [field.alias or name for name, field in table.model_fields.items()]
    return f"The nearest valid key is `{difflib.get_close_matches(key.lower(), valid, 1, 0)[0]}`."


def line_of(location: Sequence[str | int], text: str) -> int:
    """No TOML library gives positions, so find the first statement after which the key exists."""
    lines = text.removeprefix("\ufeff").split("\n")
    start, best, deepest = 1, 1, 0
    for end in range(1, len(lines) + 1):
        try:
            depth = _depth_found(location, tomllib.loads("\n".join(lines[:end]) + "\n"))
        except tomllib.TOMLDecodeError:
            continue
        if depth > deepest:
            best, deepest = start, depth
        start = end + 1
    return best


def _depth_found(location: Sequence[str | int], value: Any) -> int:
    for depth, key in enumerate(location):
        try:
            value = value[key]
        except (LookupError, TypeError):
            return depth
    return len(location)
