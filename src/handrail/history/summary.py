"""Sum up a stream of log entries for the morning after, keeping only what a page can show."""

from collections import Counter, deque
from dataclasses import dataclass, field

from handrail.history.controls import Control
from handrail.history.replay import Gap
from handrail.model.tasks import PlannedTask
from handrail.model.verdicts import Entry

SEVERITIES = ("info", "warn", "block", "alert")
_GROUPS, _RECENT, _LANES = 300, 30, 10
_URGENT = {
    "unverified": "The agent claimed to be done, and that is unverified",
    "ask": "The agent needed a go-ahead, and got none",
    "error": "handrail itself failed",
    "leak": "The model saw a secret, which should be rotated",
    "red": "A session's last turn ended red",
    "not checked": "Changed tests or settings were not checked",
    "justified loss": "A test was skipped or a check was killed, with a reason",
}
# Of these, only a session's latest counts, and an entry of the second kind settles it.
_SETTLED_BY = {"red": "receipt", "not checked": "compared"}
_NOTABLE = {
    "unhooked": "The hooks were taken out of the settings",
    "tamper": "One of handrail's controls was changed",
    "crossed": "A role left changes outside its boundary",
    "unproven": "A gate passed that is not proven able to fail",
    "limit": "A command was past the limits of what is checked",
    "justified": "A test or a check was changed, with a reason",
    "waiver": "A guard was waived",
}


@dataclass
class Group:
    """Entries that say the same."""

    title: str
    last: Entry
    count: int = 0


@dataclass
class Lane:
    """One agent, or a role across its sessions."""

    name: str
    marks: Counter[tuple[int, int]] = field(default_factory=Counter)  # by minute and severity
    recent: deque[Entry] = field(default_factory=lambda: deque(maxlen=_RECENT))

    @property
    def count(self) -> int:
        return self.marks.total()


class Summary:
    def __init__(self, *, is_replay: bool) -> None:
        self.is_replay = is_replay
        self.urgent: dict[object, Group] = {}
        self.notable: dict[object, Group] = {}
        self.by_guard: dict[str, Counter[str]] = {}
        self.kinds: Counter[str] = Counter()
        self.last_fired: dict[str, float] = {}
        self._lanes: dict[str, Lane] = {}

    def add(self, entry: Entry) -> None:
        # Where false_done only warns, or was not there, nobody sent the agent back.
        is_unverified = entry.guard in ("false_done", "fake_green") and (entry.kind == "warn" or self.is_replay)
        kind = "unverified" if is_unverified else entry.kind
        self.kinds[entry.kind] += 1
        if entry.kind in ("block", "ask", "approved", "warn"):
            self.by_guard.setdefault(entry.guard, Counter())[entry.kind.replace("approved", "ask")] += 1
            self.last_fired[entry.guard] = max(entry.time, self.last_fired.get(entry.guard, 0))
        for urgent, settling in _SETTLED_BY.items():
            if kind in (urgent, settling):
                self.urgent.pop((urgent, entry.session), None)
            if kind == urgent:
                self.urgent[urgent, entry.session] = Group(_URGENT[kind], entry, 1)
        for groups, titles in ((self.urgent, _URGENT), (self.notable, _NOTABLE)):
            if kind in titles and kind not in _SETTLED_BY:
                key = (kind, entry.message) if len(groups) < _GROUPS or (kind, entry.message) in groups else kind
                group = groups.setdefault(key, Group(titles[kind], entry))
                group.last, group.count = entry, group.count + 1
        lane = self._lanes.setdefault(name := agent_name(entry), Lane(name))
        lane.marks[int(entry.time // 60), 3 if kind in _URGENT else SEVERITIES.index(severity(entry))] += 1
        lane.recent.append(entry)

    def ranking(self) -> list[tuple[str, Counter[str]]]:
        return sorted(self.by_guard.items(), key=lambda item: -item[1].total())

    def lanes(self) -> list[Lane]:
        """The busiest, and then one for all the others."""
        lanes = sorted(self._lanes.values(), key=lambda lane: -lane.count)
        if len(lanes) > _LANES:
            rest = Lane(f"{len(lanes) - _LANES + 1:,} other agents")
            for lane in lanes[_LANES - 1 :]:
                rest.marks += lane.marks
            others = (entry for lane in lanes[_LANES - 1 :] for entry in lane.recent)
            rest.recent.extend(sorted(others, key=lambda entry: entry.time))
            lanes[_LANES - 1 :] = [rest]
        return lanes


@dataclass
class Report:
    project: str
    start: float
    end: float
    summary: Summary
    controls: list[Control]
    tasks: list[PlannedTask]
    problems: list[str]  # that are in no entry, such as that there were none
    notes: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    @property
    def needs(self) -> int:
        return len(self.problems) + len(self.summary.urgent)


def severity(entry: Entry) -> str:
    if entry.kind in _URGENT:
        return "alert"
    if entry.kind == "block" or (entry.kind == "gate" and " failed: " in entry.message):
        return "block"
    return "warn" if entry.kind in ("warn", *_NOTABLE) else "info"


def agent_name(entry: Entry) -> str:
    session = entry.role or (f"session {_short(entry.session)}" if entry.session else "outside a session")
    return f"{session}, subagent {_short(entry.agent)}" if entry.agent and not entry.role else session


def _short(id: str) -> str:
    """A version 7 UUID, such as Codex's, begins with the time."""
    return id[:18] if id[13:15] == "-7" else id[:8]


def gist(entry: Entry) -> list[str]:
    """What was seen, without the advice that the agent was given."""
    lines = entry.message.split("\n")
    if not lines[0].startswith("GUARDRAIL: "):
        return lines
    kept = (line for line in lines if line.startswith(("GUARDRAIL: ", "   - ", "     | ")))
    return [line.removeprefix("GUARDRAIL: ").removeprefix("   ") for line in kept]
