"""A JSON file that lists hooks by event, in the shape that all hosts share, and handrail's handlers within it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from handrail.model.record import Json
from handrail.model.verdicts import UserError
from handrail.repo.files import read_text

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_MEMBER = re.compile(r'\s*(?P<comma>,?)\s*(?P<name>"(?:[^"\\]|\\.)*")\s*:\s*')


class Scope(StrEnum):
    """In order of precedence."""

    local = "local"
    project = "project"
    user = "user"


@dataclass(frozen=True)
class Handler:
    event: str
    matcher: str
    fields: Json

    def receives(self, event: str, subject: str) -> bool:
        """`subject` is the tool's name, or the session's source. Other events ignore matchers."""
        if event != self.event or "if" in self.fields or self.fields.get("async"):
            return False
        if not subject or self.matcher in ("", "*"):
            return True
        if re.fullmatch(r"[\w|, -]+", self.matcher):
            return subject in re.split(r"\s*[|,]\s*", self.matcher)
        try:
            return bool(re.search(self.matcher, subject))
        except re.error:
            return False


def read_settings(path: Path, *, comments: bool = False) -> Json:
    """Empty if there is no file. Raises UserError for one that cannot be parsed."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        settings = json.loads((blank_comments(text) if comments else text).strip("\t ").rstrip() or "{}")
    except FileNotFoundError:
        return {}
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: this is not UTF-8 text; save the file as UTF-8.") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    if not isinstance(settings, dict):
        raise UserError(f"{path}: the settings must be a JSON object.")
    return settings


def table_in(settings: Json, name: str) -> Json:
    return settings[name] if isinstance(settings.get(name), dict) else {}


def is_ours(handler: object) -> bool:
    if not isinstance(handler, dict):
        return False
    args = handler.get("args")
    words = [handler.get("command"), *(args if isinstance(args, list) else [])]
    return bool(re.search(r"""(?:^|[\s/'"])handrail['"]? hook(?![\w-])""", " ".join(map(str, words))))


def groups(settings: Json) -> Iterator[tuple[str, Json]]:
    """Each well-formed matcher group, with its event."""
    hooks = settings.get("hooks")
    for event, listed in hooks.items() if isinstance(hooks, dict) else ():
        for group in listed if isinstance(listed, list) else ():
            if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                yield event, group


def our_handlers(settings: Json) -> list[Handler]:
    return [
        Handler(event, str(group.get("matcher") or ""), handler)
        for event, group in groups(settings)
        for handler in group["hooks"]
        if is_ours(handler)
    ]


def add_handlers(settings: Json, handlers: Mapping[str, Json], path: Path) -> None:
    """By event, and with no matcher: a list of tool names would silently miss the next tool that the host adds."""
    hooks = settings.setdefault("hooks", {})
    if not isinstance(hooks, dict):
        raise UserError(f"{path}: `hooks` must be an object.")
    for event, handler in handlers.items():
        listed = hooks.setdefault(event, [])
        if not isinstance(listed, list):
            raise UserError(f"{path}: `hooks.{event}` must be a list.")
        if [group for group in listed if _holds_ours(group)] != [{"hooks": [handler]}]:
            hooks[event] = [*_without_ours(listed), {"hooks": [handler]}]


def remove_handlers(settings: Json) -> list[str]:
    """The events that had one."""
    events = list(dict.fromkeys(event for event, group in groups(settings) if _holds_ours(group)))
    for event in events:
        settings["hooks"][event] = _without_ours(settings["hooks"][event])
    return events


def dump(settings: Json, path: Path) -> str:
    """In the indentation and line endings that the file has. Where it has comments, only `hooks` is rewritten."""
    old = read_text(str(path)) or ""
    indented = re.search(r'\n([ \t]+)"', old)
    indent = indented[1] if indented else "  "
    newline = "\r\n" if "\r\n" in old else "\n"
    if blank_comments(old) == old:
        return (json.dumps(settings, indent=indent, ensure_ascii=False) + "\n").replace("\n", newline)
    hooks = json.dumps(settings.get("hooks"), indent=indent, ensure_ascii=False).replace("\n", newline + indent)
    return _with_hooks(old, f'"hooks": {hooks}' if "hooks" in settings else "", newline + indent, path)


def _with_hooks(text: str, member: str, margin: str, path: Path) -> str:
    """The text with its `hooks` member replaced, added, or else removed."""
    bare = blank_comments(text)
    if "{" not in bare:
        return f"{text.rstrip()}\n{{{margin}{member}\n}}\n"
    start = end = bare.index("{") + 1
    while key := _MEMBER.match(bare, end):
        end = json.JSONDecoder().raw_decode(bare, key.end())[1]
        if key["name"] != '"hooks"':
            continue
        if bare[key.end() : end] != text[key.end() : end]:
            raise UserError(f"{path}: the comments inside `hooks` would be lost. Move them out of it.")
        before, after = text[: key.start("name")], text[end:]
        comma = re.match(r"\s*,", bare[end:])
        if not member and key["comma"]:
            before = before[: key.start("comma")] + before[key.end("comma") :]
        elif not member and comma:
            after = after[: comma.end() - 1] + after[comma.end() :]
        return before + member + after if member else before.rstrip(" \t") + after.lstrip("\r\n")
    return text[:start] + margin + member + ("," if end > start else "") + text[start:]


def blank_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0], text)


def _holds_ours(group: object) -> bool:
    return isinstance(group, dict) and isinstance(group.get("hooks"), list) and any(map(is_ours, group["hooks"]))


def _without_ours(listed: list[Json]) -> list[Json]:
    kept = []
    for group in listed:
        if not _holds_ours(group):
            kept.append(group)
        elif others := [handler for handler in group["hooks"] if not is_ours(handler)]:
            kept.append({**group, "hooks": others})
    return kept
