"""Who did what in a worktree that agents and people share."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.model.events import AfterCall, BeforeCall, Call, Commit, Event, Origin, Prompt, SubagentEnd, TurnEnd
from handrail.model.record import Record
from handrail.model.verdicts import Remember
from handrail.model.views import Key, latest
from handrail.repo.project import POLICY_FILE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.model.views import Memory, Views
    from handrail.repo.ownership import Ownership


_AGENTS_KEPT, _PATHS_KEPT = 30, 200
_LONGEST_CALL = 600


class _Start(Record):
    """How the worktree stood when an agent with a role began."""

    found: dict[str, tuple[str, int]] | None = None  # what was uncommitted
    since: float = 0
    blocks: int = 0  # how often its turn has been sent back


class _Agent(Record):
    role: str
    home: str  # its worktree
    time: float
    paths: tuple[str, ...]  # that its calls have named
    in_shell: bool
    in_git: bool


_START = Key("boundary.own", _Start)
_AGENTS = Key("boundary.all", dict[str, _Agent], scope="project")


class Authorship:
    def __init__(self, event: Event, views: Views) -> None:
        self._event, self._views, origin = event, views, event.origin
        self._me = f"{origin.session} {origin.agent}"
        self._stored = views.memory.recall(origin, _START) if origin.role else _Start()
        self._start = self._stored or _Start()
        # What is uncommitted when an agent starts, or when a person speaks again, is not its doing.
        if origin.role and not isinstance(event, Commit) and (self._start.found is None or isinstance(event, Prompt)):
            found = views.repository.uncommitted()
            if isinstance(event, TurnEnd | SubagentEnd):  # too late to tell, except for a policy and tasks that are new
                found = {path: seen for path, seen in found.items() if seen[0] == "??" and path.endswith(".toml")}
            self._start = _Start(found, views.now)

    def own_changes(self, ownership: Ownership) -> list[str]:
        """The uncommitted files that have changed since the agent began, and that nobody else accounts for."""
        others = [
            agent
            for name, agent in _agents(self._views.memory).items()
            if name != self._me and agent.time >= self._start.since and agent.role != self._event.origin.role
        ]
        roles = {agent.role for agent in others if agent.home == self._views.worktree}
        named = {path for agent in others for path in agent.paths}
        found = self._start.found or {}
        return [
            path
            for path, (_, date) in self._views.repository.uncommitted().items()
            if (path not in found or found[path][1] != date)
            and not (path in named or roles & set(ownership.owners(path)))
            and not path.endswith(f"/{POLICY_FILE}")  # that is for `tamper` to judge
        ]

    def count_blocks(self, is_blocked: bool, *, continued: bool) -> int:
        """How often this turn has been sent back. With no count to go by, once is the most that cannot loop."""
        earlier = 0
        if continued:
            earlier = 100 if self._stored is None else self._start.blocks
        self._start = self._start.replace(blocks=earlier + 1 if is_blocked else 0)
        return self._start.blocks

    def updates(self) -> Iterator[Remember]:
        event = self._event
        if event.origin.role and self._start != self._stored:
            yield _START.set(self._start)
        is_working_call = isinstance(event, BeforeCall | AfterCall) and not event.call.inert
        if is_working_call or isinstance(event, TurnEnd | SubagentEnd):
            agents = dict(_agents(self._views.memory))
            former = agents.pop(self._me, None)
            call = event.call if isinstance(event, BeforeCall) else Call("")
            paths = [*(former.paths if former else ()), *(change.path for change in call.changes)]
            agents[self._me] = _Agent(
                event.origin.role,
                self._views.worktree,
                self._views.now,
                tuple(dict.fromkeys(paths))[-_PATHS_KEPT:],
                in_shell=call.command is not None,
                in_git=any(command.program == "git" for command in call.commands),
            )
            yield _AGENTS.set(latest(agents, _AGENTS_KEPT))


def committing_role(memory: Memory, session: str, now: float) -> str:
    """A subagent's shell looks like any other, so go by whose command is running. Empty if that is unclear."""
    running = [
        agent
        for name, agent in _agents(memory).items()
        if name.startswith(session) and agent.in_shell and agent.time > now - _LONGEST_CALL
    ]
    roles = {agent.role for agent in running}
    if len(roles) > 1 and all(roles):
        roles = {agent.role for agent in running if agent.in_git}
    return roles.pop() if len(roles) == 1 else ""


def _agents(memory: Memory) -> dict[str, _Agent]:
    return memory.recall(Origin(), _AGENTS) or {}
