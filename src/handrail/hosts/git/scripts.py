"""The shell scripts through which git reaches handrail, and a cheap look at whether they are whole."""

from __future__ import annotations

import os
import sys

from handrail.repo.files import expand_home, read_text
from handrail.repo.project import GIT_HOOK_SECTION, Project, hooks_path

EVENT = "reference-transaction"
SIGNATURE = "# Installed by handrail."
REFUSED = 3  # the exit status that refuses; a missing Python or package gives another
FORMER = f"{EVENT}.before-handrail"

# Neither the stub nor git's configuration names a path, so they do nothing in another repository and survive a move.
IS_DUE = (
    '[ "$1" = prepared ] && [ -n "MARKERS" ]'
    ' && script=$(git rev-parse --git-common-dir)/handrail/git-hook && [ -f "$script" ]'
)
STUB = f"""#!/bin/sh
{SIGNATURE} It checks an agent's commits, and `handrail uninstall` removes it.
former=${{0%/*}}/{FORMER}
if {IS_DUE}; then
    updates=$(cat)
    printf '%s\\n' "$updates" | sh "$script" || exit
    [ ! -x "$former" ] || printf '%s\\n' "$updates" | "$former" "$@"
elif [ -x "$former" ]; then
    exec "$former" "$@"
fi
"""
SCRIPT = f"""{SIGNATURE} Python starts only if a branch moves, or a detached HEAD gets a new commit.
moves=
while read -r old new ref; do
    case $ref:$new in
        refs/heads/*) ;;
        HEAD:ref:*) continue ;;
        HEAD:*[!0]*)
            git symbolic-ref -q HEAD >/dev/null && continue
            at=$(git rev-parse --git-dir)
            [ -d "$at/rebase-merge" ] || [ -d "$at/rebase-apply" ] || [ -f "$at/BISECT_LOG" ] && continue
            [ -n "$(git rev-list -n 1 "$new" --not --all --reflog 2>/dev/null)" ] && moves="$moves $new HEAD"
            continue ;;
        *) continue ;;
    esac
    case $new in *[!0]*) [ "$new" != "$old" ] || continue ;; esac
    tip=$(git rev-parse -q --verify "$ref")
    case $new in
        "$tip" | ref:*) ;;
        *[!0]*) moves="$moves $new $ref" ;;
        *) echo "$tip $ref" >> "$0.deleted" ;;  # its reflog goes with it, and it may be restored
    esac
done
[ -n "$moves" ] && [ -x PYTHON ] || exit 0
printf '%s\\n' "$moves" | PYTHON -I -m handrail hook --host git
[ $? != {REFUSED} ]
"""


def script_path(project: Project) -> str:
    return os.path.join(project.state_dir, "git-hook")


def lone_hook_folder(project: Project) -> str:
    """It holds our hook alone, for a host that switches the repository's own off."""
    return os.path.join(project.state_dir, "hooks")


def needs_repair(project: Project) -> bool:
    """Cheap enough for every shell call: husky's folder, for one, is absent from a new worktree."""
    if not project.git_dir:
        return False
    config = read_text(os.path.join(project.git_dir, "config")) or ""
    own_folder = os.path.join(project.git_dir, "hooks")
    if not os.path.exists(script_path(project)):
        return GIT_HOOK_SECTION in config or SIGNATURE in (read_text(os.path.join(own_folder, EVENT)) or "")
    if not has_whole_script(project):
        return True
    if GIT_HOOK_SECTION in config:
        return False
    folder = expand_home(hooks_path(config), project.home) or own_folder
    tops = [project.root] if os.path.isabs(folder) else project.worktrees()
    folders = [lone_hook_folder(project), *(os.path.join(top, folder) for top in tops)]
    return not all(is_whole_stub(os.path.join(each, EVENT)) for each in folders)


def has_whole_script(project: Project) -> bool:
    """It may name the Python of another install, as long as that is still there."""
    python = _filling(read_text(script_path(project)) or "", SCRIPT, "PYTHON")
    if not python or python == sys.executable:
        return bool(python)
    return os.access(python.removeprefix("'").removesuffix("'").replace("'\"'\"'", "'"), os.X_OK)


def has_former_script(project: Project) -> bool:
    """The first release's, which checks branches but no detached HEAD."""
    text = read_text(script_path(project)) or ""
    return text.startswith(f"{SIGNATURE} Python starts only if a branch moves.\n") and text.endswith(SCRIPT[-40:])


def is_whole_stub(path: str) -> bool:
    return bool(_filling(read_text(path) or "", STUB, "MARKERS")) and os.access(path, os.X_OK)


def _filling(text: str, template: str, blank: str) -> str | None:
    """What stands in the blank, if the text is otherwise the whole template."""
    head, following, *_ = template.split(blank)
    value = text.removeprefix(head).partition(following)[0]
    return value if text == template.replace(blank, value) else None
