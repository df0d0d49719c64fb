"""The world as a transcript shows it. It starts no program, writes nothing, and notes what it could not know."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from handrail.guards.world import World
from handrail.hosts.claude.host import Claude
from handrail.hosts.claude.transcript import Step
from handrail.model.events import AfterCall, BeforeCall, Origin
from handrail.model.record import Json
from handrail.repo import patterns
from handrail.repo.project import Project, ancestors, find_project
from handrail.shell.disk import Disk
from handrail.shell.walk import Script, read_script
from handrail.store import Entry


class Elsewhere(Project):
    """A project whose worktrees, or the whole of which, may no longer be on this machine."""

    def worktree_of(self, path: str) -> str | None:
        inner = re.match(rf"{re.escape(self.root)}/\.claude/worktrees/[^/]+", path)
        return inner[0] if inner else super().worktree_of(path)


def project_at(folder: str, here: Project) -> Project:
    """The project of a session that began in `folder`."""
    folder = folder.partition("/.claude/worktrees/")[0]
    found = here if here.worktree_of(folder) else find_project(folder)
    if found is here or (os.path.isdir(folder) and found.git_dir):
        return Elsewhere(found.root, found.git_dir, found.state_dir)
    root = next((each for each in ancestors(folder) if os.path.basename(each) == os.path.basename(here.root)), folder)
    return Elsewhere(root, f"{root}/.git", f"{root}/.git/handrail")


@contextmanager
def home_of(project: Project) -> Iterator[None]:
    """So that `~` means what it did on the other machine."""
    ours, theirs = os.environ.get("HOME"), re.match(r"/(?:home|Users)/[^/]+|/root(?=/|$)", project.root)
    if theirs and not os.path.isdir(project.root):
        os.environ["HOME"] = theirs[0]
    try:
        yield
    finally:
        os.environ.pop("HOME", None)
        os.environ.update({"HOME": ours} if ours else {})


class _PastDisk(Disk):
    """Today's folders may hold other files. Each protected file is taken to be of the kind that is `assumed`."""

    def __init__(self, cwd: str, is_protected: Callable[[str], bool], assumed: str) -> None:
        super().__init__()
        self._cwd, self._is_protected, self._assumed = cwd, is_protected, assumed
        self.was_asked = self.has_assumed = False

    def kind_before(self, path: str) -> str:
        kind = "folder" if path and f"{self._cwd}/".startswith(f"{path}/") else super().kind_before(path)
        if kind == "folder" or not self._is_protected(path):
            return kind
        self.has_assumed = True
        return self._assumed

    def listing(self, folder: str) -> list[str]:
        self.was_asked = True
        return []

    def git_paths(self, folder: str, command: str, *args: str) -> list[str]:
        self.was_asked = True
        return []


class PastWorld(World):
    def __init__(self, project: Project, policy: Json) -> None:
        super().__init__(project, 0)
        self.host_settings = Claude().settings_files(project, project.root)
        self._limits, self._protected = policy["context_cap"]["limits"], policy["protect"]["paths"]
        self._last_seen: dict[str, str | None] = {}  # of the files whose size matters
        self._files: dict[str, str | None] = {}
        self.entries: list[Entry] = []
        self.script = Script((), (), True)
        self.lacked_listing = self.lacked_existence = False

    def begin(self, step: Step) -> None:
        """A large file's former text is not in the transcript. But an agent edits only what is as it last saw it."""
        event, stale = step.event, (change.path for change in self.script.changes)
        seen = dict.fromkeys(stale) | dict([step.read] if step.read else [])
        if isinstance(event, AfterCall) and event.outcome.ok:
            seen |= {change.path: change.result(self.read(change.path)) for change in event.call.changes}
        self._last_seen |= {path: text for path, text in seen.items() if self.is_capped(path)}
        self._files = {
            change.path: self._last_seen.get(change.path) if step.original is None else step.original
            for change in (event.call.changes if isinstance(event, BeforeCall) else ())
        }
        self.now, self.entries, self.script = step.time, [], Script((), (), True)
        self.lacked_listing = self.lacked_existence = False

    def is_capped(self, path: str) -> bool:
        return bool(patterns.match(self._limits, path, self.project, anywhere=True))

    def read(self, path: str) -> str | None:
        return self._files.get(path, self._last_seen.get(path))

    def read_script(self, command: str, cwd: str) -> Script:
        disk = _PastDisk(cwd, self._is_protected, "")
        self.script = read_script(command, cwd, disk)
        if disk.has_assumed:  # then only what it changes either way is certain
            otherwise = read_script(command, cwd, _PastDisk(cwd, self._is_protected, "file"))
            doubtful = {each.path for each in self.script.changes} ^ {each.path for each in otherwise.changes}
            certain = (each for each in self.script.changes if each.path not in doubtful)
            self.script, self.lacked_existence = self.script.replace(changes=tuple(certain)), bool(doubtful)
        may_write = self.script.changes or re.search(r"-delete|-exec|\b(?:xargs|git|for)\b", command)
        self.lacked_listing |= disk.was_asked and bool(may_write)
        return self.script

    def _is_protected(self, path: str) -> bool:
        return bool(patterns.match(self._protected, path, self.project))

    def protected_below(self, folder: str) -> list[str]:
        self.lacked_listing = True
        return [os.path.join(folder, "*")]

    def log(self, origin: Origin, kind: str, guard: str, message: str, subject: str = "", call: str = "") -> None:
        if kind not in ("inform", "approved"):  # nobody was asked
            self.entries.append(Entry(self.now, origin.session, origin.agent, "", kind, guard, message, subject, call))
