"""What an edit to a host's settings would do."""

import json
import os
import tomllib
from fnmatch import fnmatchcase

from handrail.hosts import hookfile
from handrail.hosts.adapter import Adapter
from handrail.model.record import Json
from handrail.model.views import HARMLESS, SENSITIVE, UNHOOKS


def effect_of(adapter: Adapter, path: str, before: str, after: str) -> str:
    host = adapter.host
    try:
        old, new = (_parse(path, text, comments=host.has_comments) for text in (before, after))
    except ValueError:  # the host would ignore the whole file
        return UNHOOKS
    changed = _changed_keys(old, new)

    def touches(keys: tuple[str, ...]) -> bool:
        return any(fnmatchcase(f"{name}.", f"{key}.*") for name in changed for key in keys)

    is_spoilt = not set(adapter.flaws(new)) <= set(adapter.flaws(old))
    if is_spoilt or os.path.basename(path) in host.other_user_files or touches(adapter.unhooking_keys):
        return UNHOOKS
    if adapter.identities(old) != adapter.identities(new):
        return UNHOOKS
    return SENSITIVE if touches(adapter.sensitive_keys) else HARMLESS


def _parse(path: str, text: str, *, comments: bool) -> Json:
    text = text.removeprefix("\ufeff")
    settings = (
        tomllib.loads(text)
        if path.endswith(".toml")
        else json.loads((hookfile.blank_comments(text) if comments else text).strip() or "{}")
    )
    if not isinstance(settings, dict):
        raise ValueError("the settings are no object")
    return settings


def _changed_keys(old: object, new: object, name: str = "") -> list[str]:
    if not (isinstance(old, dict) or isinstance(new, dict)):
        return [] if old == new else [name]
    before, after = (each if isinstance(each, dict) else {} for each in (old, new))
    inner = (_changed_keys(before.get(key), after.get(key), f"{name}.{key}".lstrip(".")) for key in {*before, *after})
    return [key for keys in inner for key in keys] or ([name] if old != new else [])
