"""boundary: an agent with a role writes only what is its own."""

from __future__ import annotations

import os
from collections.abc import Iterator

from handrail.guards import Trial, before_change, before_shell
from handrail.guards.company import Company
from handrail.guards.territory import Territory, is_temporary
from handrail.model.events import UNKNOWN, BeforeCall, Command, Commit, Event, FileChange, SubagentEnd, TurnEnd
from handrail.model.record import Json
from handrail.model.verdicts import Finding, Notice
from handrail.repo import patterns
from handrail.repo.project import BRANCH_PREFIX, ROLE_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards import Results
    from handrail.guards.world import World


_MAX_BLOCKS = 2
_UNDOING = ("checkout", "shelve")


def check(event: Event, settings: Json, world: World) -> Results:
    company = Company(event, world)
    if event.origin.role:
        judge = _Judge(event, settings, world, company)
        if isinstance(event, BeforeCall):
            yield from judge.call(event)
        elif isinstance(event, Commit):
            yield from judge.commit(event)
        elif isinstance(event, TurnEnd | SubagentEnd):
            yield from judge.turn(event)
    if not isinstance(event, Commit):
        yield from company.updates()


class _Judge:
    def __init__(self, event: Event, settings: Json, world: World, company: Company) -> None:
        self._origin, self._role, self._settings = event.origin, event.origin.role, settings
        self._world, self._project, self._company = world, world.project, company
        self._territory = Territory(settings, world.planned_tasks(), world.project)

    def call(self, event: BeforeCall) -> Results:
        for command in event.call.commands:
            if offence := _offence(command):
                yield self._finding("this is outside your role", offence)
        for change in event.call.changes:
            path = patterns.spellings(change.path, through=change.through)[-1]
            if UNKNOWN in path or path.startswith(("/dev/", "/proc/")):
                continue
            for file, objection in self._objections(change, path):
                yield self._finding("this is outside your role's boundary", f"{self._name(file)} {objection}", file)

    def commit(self, event: Commit) -> Results:
        others = (self._settings["branch"], *(BRANCH_PREFIX + name for name in self._settings["roles"]))
        is_in_crew = self._origin.slot and self._world.has_branch(event.branch)
        if event.branch != BRANCH_PREFIX + self._role and (event.branch in others or is_in_crew):
            yield self._finding("this is outside your role", f"the branch {event.branch} is not yours to move")
        for change in event.changes:
            if objection := self._territory.objection(self._role, change.path):
                evidence, undo = (
                    f"{self._name(change.path)} {objection}",
                    "Leave it out (`git restore --staged PATH`). ",
                )
                yield self._finding("this commit crosses your role's boundary", evidence, change.path, undo)

    def turn(self, event: TurnEnd | SubagentEnd) -> Results:
        crossed = [
            (path, f"{self._name(path)} {objection}")
            for path in self._company.own_changes(self._territory)
            if (objection := self._territory.objection(self._role, path))
        ]
        if self._company.count_blocks(bool(crossed), continued=event.continued) > _MAX_BLOCKS:
            listing = "; ".join(evidence for _, evidence in crossed[:10])
            yield Notice("crossed", f"the role {self._role} has left changes outside its boundary: {listing}")
            return
        undo = "Undo what you changed there (`git restore PATH`, or delete a new file), and nothing else. "
        for path, evidence in crossed:
            yield self._finding("files outside your role's boundary have changed", evidence, path, undo)

    def _objections(self, change: FileChange, path: str) -> Iterator[tuple[str, str]]:
        worktree, is_known = self._project.worktree_of(path), self._role in self._settings["roles"]
        if worktree not in (None, self._world.home):
            yield path, "is in another worktree"
            return
        if not worktree and is_known and is_temporary(path):
            return
        files = [path]
        if change.tree and not os.path.isfile(path):
            files = self._world.files_below(path) if worktree and change.kind != "write" else [os.path.join(path, "*")]
        objections = {file: text for file in files if (text := self._territory.objection(self._role, file))}
        if objections and worktree and is_known:
            spared = self._world.ignored(list(objections))
            # Taking back its own stray change is the way forward from a block.
            if change.kind in _UNDOING or change.kind == "delete":
                status, own = self._world.uncommitted(), self._company.own_changes(self._territory)
                stray = {file for file in own if change.kind != "delete" or status[file][0][0] in "?A"}
                spared |= stray
                if self._origin.slot and change.kind == "checkout":  # as a rejection tells it to
                    spared |= set(objections)
            objections = {file: text for file, text in objections.items() if file not in spared}
        yield from objections.items()

    def _name(self, path: str) -> str:
        return path if self._project.worktree_of(path) != self._world.home else self._project.display(path)

    def _finding(self, summary: str, evidence: str, path: str | None = None, undo: str = "") -> Finding:
        role, current = self._settings["roles"].get(self._role), self._world.current_task(self._origin)
        if role is None:
            return Finding(summary, (evidence,), f"Tell the user that {ROLE_VARIABLE} names no role.", path)
        writes = ", ".join(pattern["text"] for pattern in (*role["writes"], *self._settings["shared"])) or "nothing"
        ask = f"handrail task block {current['id'] if current else 'ID'} --reason TEXT"
        advice = f"{undo}As {self._role} you may write {writes}. To ask for any other change, run `{ask}`."
        return Finding(summary, (evidence,), advice, path)


def _offence(command: Command) -> str | None:
    words = (*command.wrappers, *command.argv) if command.program in ("export", "unset") else command.wrappers
    if any(word.removeprefix("-u").partition("=")[0] == ROLE_VARIABLE for word in words):
        return f"{ROLE_VARIABLE} is not yours to change"
    verb = command.argv[command.argv.index("handrail") + 1 :] if "handrail" in command.argv[1:3] else command.args
    is_ours = command.program == "handrail" or (command.program == "python" and "handrail" in command.argv[1:3])
    if is_ours and verb[:2] in (("task", "add"), ("task", "retry"), ("crew", "run")) and "--help" not in verb:
        return f"`handrail {' '.join(verb[:2])}` is for the user to run"
    return None


def trials(settings: Json, world: World) -> Iterator[Trial]:
    from shlex import quote

    project, territory = world.project, Territory(settings, world.planned_tasks(), world.project)

    def by(role: str, events: tuple[Event, ...]) -> tuple[Event, ...]:
        return tuple(event.replace(origin=event.origin.replace(role=role)) for event in events)

    def write(role: str, path: str) -> tuple[Event, ...]:
        return by(role, before_change(FileChange(path, content="planted\n")))

    anywhere = os.path.join(project.root, "handrail_planted.txt")
    yield Trial("a write by an unknown role", True, write("handrail-planted", anywhere))
    yield Trial("a write by an agent without a role", False, write("", anywhere))
    named = [*settings["contract"], *(pattern for role in settings["roles"].values() for pattern in role["writes"])]
    paths = [patterns.example(pattern, project) for pattern in named if not pattern["negated"]]
    paths = sorted(set(paths) - world.ignored(paths), key=paths.index)
    task_file = os.path.join(project.root, settings["tasks_dir"], "planted.toml")
    for role in settings["roles"]:
        own = [path for path in paths if not territory.objection(role, path)]
        for path in (*own[:1], *[path for path in paths if path not in own][:4]):
            yield Trial(f"{role} writing {project.display(path)}", path not in own, write(role, path))
        yield Trial(f"{role} writing a task by shell", True, by(role, before_shell(f"echo > {quote(task_file)}")))
