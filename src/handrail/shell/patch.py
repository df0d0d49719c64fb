"""Read the patch format of Codex's `apply_patch`, which covers several files at once."""

from __future__ import annotations

from handrail.model.events import Edit, FileChange

_FILES = ("*** Add File:", "*** Update File:", "*** Delete File:")
_MOVE = "*** Move to:"


def read_patch(text: str) -> list[FileChange]:
    """With paths as they are written. What is malformed is read as far as it can be."""
    sections: list[tuple[str, str, list[str]]] = []
    for line in text.replace("\r\n", "\n").split("\n"):
        # Within an update, a leading space makes it a line of context.
        marker = line if sections and sections[-1][0] == _FILES[1] else line.lstrip()
        if kind := next((each for each in _FILES if marker.startswith(each)), None):
            sections.append((kind, marker.removeprefix(kind).strip(), []))
        elif sections:
            sections[-1][2].append(line)
    return [change for kind, path, lines in sections if path for change in _changes(kind, path, lines)]


def _changes(kind: str, path: str, lines: list[str]) -> list[FileChange]:
    if kind == _FILES[0]:
        return [FileChange(path, content="".join(f"{line[1:]}\n" for line in lines if line.startswith("+")))]
    removal = FileChange(path, kind="delete", through=False)
    if kind == _FILES[2]:
        return [removal]
    edits = _edits(lines)
    if target := next((line.removeprefix(_MOVE).strip() for line in lines if line.startswith(_MOVE)), ""):
        changes = [FileChange(target, source=path)]
        if edits:
            changes.append(FileChange(target, edits=edits))
        return [*changes, removal]
    return [FileChange(path, edits=edits)]


def _edits(lines: list[str]) -> tuple[Edit, ...]:
    hunks: list[list[str]] = [[]]
    for line in lines:
        if line.startswith(("@@", "*** ")):
            hunks.append([])
        else:
            hunks[-1].append(line or " ")
    edits = (Edit(_side(hunk, " -"), _side(hunk, " +")) for hunk in hunks)
    return tuple(edit for edit in edits if edit.old != edit.new)


def _side(hunk: list[str], marks: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk if line[0] in marks)
