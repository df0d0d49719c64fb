"""Who did what in a worktree that agents and people share. Part of `boundary`."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.model.events import AfterCall, BeforeCall, Commit, Event, Origin, Prompt, SubagentEnd, TurnEnd
from handrail.model.record import Json
from handrail.model.verdicts import Remember
from handrail.repo.project import POLICY_FILE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards.territory import Territory
    from handrail.guards.world import World


_OWN, _ALL = "boundary.own", "boundary.all"
_AGENTS_KEPT, _PATHS_KEPT = 30, 200
_LONGEST_CALL = 600


class Company:
    def __init__(self, event: Event, world: World) -> None:
        self._event, self._world, origin = event, world, event.origin
        self._me = f"{origin.session} {origin.agent}"
        self._stored = world.recall(origin, _OWN) if origin.role else {}
        self._own = dict(self._stored or {})
        # What is uncommitted when an agent starts, or when a person speaks again, is not its doing.
        if origin.role and not isinstance(event, Commit) and ("found" not in self._own or isinstance(event, Prompt)):
            found = world.uncommitted()
            if isinstance(event, TurnEnd | SubagentEnd):  # too late to tell, except for a policy and tasks that are new
                found = {path: seen for path, seen in found.items() if seen[0] == "??" and path.endswith(".toml")}
            self._own = {"found": found, "since": world.now}

    def own_changes(self, territory: Territory) -> list[str]:
        """The uncommitted files that have changed since the agent began, and that nobody else accounts for."""
        others = [
            agent
            for name, agent in _agents(self._world).items()
            if name != self._me and agent["time"] >= self._own["since"] and agent["role"] != self._event.origin.role
        ]
        roles = {agent["role"] for agent in others if agent["home"] == self._world.home}
        named = {path for agent in others for path in agent["paths"]}
        found = self._own["found"]
        return [
            path
            for path, (_, date) in self._world.uncommitted().items()
            if (path not in found or found[path][1] != date)
            and not (path in named or roles & set(territory.owners(path)))
            and not path.endswith(f"/{POLICY_FILE}")  # that is for `tamper` to judge
        ]

    def count_blocks(self, blocks: bool, *, continued: bool) -> int:
        """How often this turn has been sent back. With no count to go by, once is the most that cannot loop."""
        before = self._own.get("blocks", 0) if self._stored is not None else 100
        self._own["blocks"] = count = (before * continued + 1) * blocks
        return int(count)

    def updates(self) -> Iterator[Remember]:
        event, origin = self._event, self._event.origin
        if origin.role and self._own != self._stored:
            yield Remember(_OWN, self._own)
        if isinstance(event, BeforeCall | AfterCall | TurnEnd | SubagentEnd) and not (
            isinstance(event, BeforeCall | AfterCall) and event.call.inert
        ):
            agents = dict(_agents(self._world))
            call = event.call if isinstance(event, BeforeCall) else None
            paths = [
                *agents.pop(self._me, {}).get("paths", ()),
                *(change.path for change in (call.changes if call else ())),
            ]
            agents[self._me] = {
                "role": origin.role,
                "home": self._world.home,
                "time": self._world.now,
                "paths": list(dict.fromkeys(paths))[-_PATHS_KEPT:],
                "in_shell": bool(call and call.command is not None),
                "in_git": bool(call and any(command.program == "git" for command in call.commands)),
            }
            yield Remember(_ALL, dict(list(agents.items())[-_AGENTS_KEPT:]), scope="project")


def committing_role(world: World, session: str) -> str:
    """A subagent's shell looks like any other, so go by whose command is running. Empty if that is unclear."""
    running = [
        agent
        for name, agent in _agents(world).items()
        if name.startswith(session) and agent["in_shell"] and agent["time"] > world.now - _LONGEST_CALL
    ]
    roles = {agent["role"] for agent in running}
    roles = roles if len(roles) == 1 or not all(roles) else {agent["role"] for agent in running if agent["in_git"]}
    return str(roles.pop()) if len(roles) == 1 else ""


def _agents(world: World) -> Json:
    return world.recall(Origin(), _ALL, scope="project") or {}
