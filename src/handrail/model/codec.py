"""Records to JSON and back, checked against their annotations. A field such as `with_` is stored as `with`."""

from __future__ import annotations

import json
import sys
from functools import cache
from types import GenericAlias, UnionType

from handrail.model.record import EMPTY, Json, Record, T

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


_UNCHECKED = (object, "Any")
_BUILT_IN: dict[str, Any] = {"...": ..., **{kind.__name__: kind for kind in (str, int, float, bool, list, tuple, dict)}}


class Malformed(ValueError):
    pass


def to_json(value: object, *, sort_keys: bool = False) -> str:
    return json.dumps(value, default=stored_fields, sort_keys=sort_keys)


def as_plain(value: object) -> Any:
    return json.loads(to_json(value))


def decode(kind: type[T], value: object, dropped: list[str] | None = None) -> T:
    """Raises Malformed. Given `dropped`, a bad record in a list or a table is left out, and its fault noted there."""
    decoded: T = _decode(kind, value, dropped)
    return decoded


def _decode(kind: Any, value: Any, dropped: list[str] | None) -> Any:
    if type(value) is kind:
        return value
    if type(kind) is UnionType:  # always of one type and None
        return None if value is None else _decode(kind.__args__[0], value, dropped)
    if type(kind) is GenericAlias and type(value) is (dict if kind.__origin__ is dict else list):
        return _collection(kind, value, dropped)
    if type(value) is dict and type(kind) is type and issubclass(kind, Record):
        return _record(kind, value, dropped)
    if kind in _UNCHECKED or (kind is float and type(value) is int):
        return value
    raise Malformed(f"it is not of type {getattr(kind, '__name__', kind)}")


def _collection(kind: Any, value: Any, dropped: list[str] | None) -> Any:
    container, inner = kind.__origin__, kind.__args__
    if container is tuple and inner[-1] is not ...:
        if tuple(map(type, value)) == inner:
            return tuple(value)
        if len(value) != len(inner):
            raise Malformed(f"it does not have {len(inner)} parts")
        return tuple(_decode(part, item, None) for part, item in zip(inner, value, strict=True))
    item_kind = inner[1] if container is dict else inner[0]
    if {item_kind}.issuperset(map(type, value.values() if container is dict else value)) or item_kind in _UNCHECKED:
        return container(value)
    items = {}
    for key, item in value.items() if container is dict else enumerate(value):
        try:
            items[key] = _decode(item_kind, item, dropped)
        except Malformed as error:
            if dropped is None:
                raise
            dropped.append(f"entry {key!r}: {error}")
    return items if container is dict else container(items.values())


def _record(kind: Any, value: Json, dropped: list[str] | None) -> Record:
    record: Record = object.__new__(kind)  # its constructor would check the names a second time
    kinds, fields = _field_kinds(kind), vars(record)
    for key, item in value.items():
        if key not in kinds:
            raise Malformed(f"`{key}` is unknown")
        name, field_kind = kinds[key]
        try:
            fields[name] = item if type(item) is field_kind else _decode(field_kind, item, dropped)
        except Malformed as error:
            raise Malformed(f"`{key}`: {error}") from None
    if len(fields) < len(kinds) and not fields.keys() >= kind._required:
        raise Malformed(f"{kind.__name__} lacks `{min(kind._required - fields.keys())}`")
    try:
        record.validate()
    except (TypeError, ValueError) as error:
        raise Malformed(str(error)) from None
    return record


@cache
def _field_kinds(kind: type[Record]) -> dict[str, tuple[str, Any]]:
    """Each field's name and type, by its stored key. This is `typing.get_type_hints` without the import."""
    kinds = {}
    for owner in reversed(kind.__mro__[:-2]):
        names = vars(sys.modules[owner.__module__])
        for name, hint in owner.__annotations__.items():
            kinds[name.rstrip("_")] = name, _resolve(hint, names) if isinstance(hint, str) else hint
    return kinds


def _resolve(hint: str, names: dict[str, Any]) -> Any:
    """What `eval` would give, without starting Python's compiler."""
    if hint.endswith(" | None"):
        return _resolve(hint.removesuffix(" | None"), names) | None
    name, _, inner = hint.removesuffix("]").partition("[")
    parts = [""]
    for piece in inner.split(", ") if inner else ():
        is_open = parts[-1].count("[") > parts[-1].count("]")
        parts.append(f"{parts.pop()}, {piece}" if is_open else piece)
    found = _BUILT_IN[name] if name in _BUILT_IN else names[name]
    return found[tuple(_resolve(part, names) for part in parts[1:])] if inner else found


def stored_fields(record: object) -> Json:
    if record is EMPTY:
        return {}
    return {name.rstrip("_"): value for name, value in vars(record).items()}
