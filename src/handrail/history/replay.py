"""Run a policy over past transcripts."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from handrail import engine
from handrail.history.past import PastWorld, home_of, project_at
from handrail.hosts.claude.transcript import Reader, Step, starting_folder
from handrail.model.events import BeforeCall, TurnEnd
from handrail.model.record import Json
from handrail.repo.project import Project
from handrail.store import Entry
from handrail.text.claims import claims_completion
from handrail.text.wording import printable, subject_of

_EXAMPLES = 5
_UNHEARD = ("boundary", "briefing")  # a transcript does not say what role an agent had


@dataclass
class Gap:
    """Something that could not be judged."""

    guard: str
    reason: str
    count: int = 0
    examples: list[Json] = field(default_factory=list)


class Replay:
    def __init__(self, project: Project, policy: Json, sessions: list[list[Path]]) -> None:
        self._project, self._sessions = project, sessions
        self._policy = policy | {name: policy[name] | {"mode": "off"} for name in _UNHEARD}
        self._has_roles = bool(policy["role"]) and policy["boundary"]["mode"] != "off"
        self._has_tasks = any(Path(project.root, policy["tasks"]["dir"]).glob("*.toml"))
        self._gaps: dict[tuple[str, str], Gap] = {}
        self.size = sum(path.stat().st_size for files in sessions for path in files)
        self.examined = {"sessions": 0, "files": sum(map(len, sessions)), "calls": 0, "turns": 0}
        self.findings: Counter[str] = Counter()  # by guard
        self.span: tuple[float, float] | None = None

    @property
    def gaps(self) -> list[Gap]:
        return list(self._gaps.values())

    @property
    def totals(self) -> dict[str, Json]:
        calls = self.examined["calls"]
        return {
            guard: {"findings": count, "per_1000_calls": round(count * 1000 / calls, 1) if calls else None}
            for guard, count in self.findings.most_common()
        }

    def entries(self, advance: Callable[[int], None]) -> Iterator[Entry]:
        """`advance` is told how many more bytes have been read."""
        reader = Reader(advance)
        for files in self._sessions:
            folder = starting_folder(files[0]) or self._project.root
            if re.match(r"[A-Za-z]:\\", folder):
                self._gap("all", "a session is from Windows, whose paths handrail does not read").count += 1
                continue
            world, step = PastWorld(project_at(folder, self._project), self._policy), None
            with home_of(world.project):
                for step in reader.steps(files):
                    yield from self._judge(step, world)
            self.examined["sessions"] += step is not None
        for reason, count in (+reader.skipped).items():
            self._gap("all", reason).count += count

    def _judge(self, step: Step, world: PastWorld) -> Iterator[Entry]:
        event = step.event
        world.begin(step)
        for error in engine.judge(event, self._policy, world)[1]:
            world.log(event.origin, "error", "", printable(error), subject_of(event))
        self.examined["calls"] += isinstance(event, BeforeCall)
        self.examined["turns"] += isinstance(event, TurnEnd)
        if step.time:
            self.span = (min(self.span[0], step.time), max(self.span[1], step.time)) if self.span else (step.time,) * 2
        for guard, reason in dict.fromkeys(self._unknowns(step, world)):
            if self._policy.get(guard, {}).get("mode") != "off" or guard in _UNHEARD:
                gap = self._gap(guard, reason)
                gap.count += 1
                if len(gap.examples) < _EXAMPLES:
                    subject = subject_of(event, whole=not any(each.guard == "secrets" for each in world.entries))
                    gap.examples.append({"time": step.time, "session": event.origin.session, "subject": subject})
        self.findings.update(entry.guard for entry in world.entries if entry.kind in ("block", "ask", "warn"))
        yield from world.entries

    def _unknowns(self, step: Step, world: PastWorld) -> Iterator[tuple[str, str]]:
        event, policy = step.event, self._policy
        occasions = {occasion for gate in policy["gate"].values() for occasion in gate["when"]}
        if isinstance(event, TurnEnd) and ("done" in occasions or self._has_tasks) and claims_completion(event.message):
            yield "false_done", "whether the gates were green, and handrail's tasks verified, at a claim"
        if not isinstance(event, BeforeCall):
            return
        changes = (*event.call.changes, *world.script.changes)
        if any(each.adds_text and world.read(each.path) is None and world.is_capped(each.path) for each in changes):
            yield "context_cap", "a file's size at the time"
        if world.lacked_listing:
            yield "protect", "which files a glob, a folder or git named at the time"
        if world.lacked_existence:
            yield "protect", "whether a file existed at the time"
        if not world.script.complete:
            yield "all", "part of a command could not be read"
        if (event.call.opaque and not world.script.certain) or (event.call.opaque and event.call.command is None):
            yield "all", "what a script, program or unknown tool changed on disk"
        elif any(each.adds_text and each.content is None for each in world.script.changes):
            yield "secrets", "what text a command put into a file"
        if any(each.program == "git" and "commit" in each.args for each in world.script.commands):
            yield "commit", "what a commit held" + ", and whether its gates were green" * ("commit" in occasions)
        if changes and self._has_roles:
            yield "boundary", "what role the agent had"

    def _gap(self, guard: str, reason: str) -> Gap:
        return self._gaps.setdefault((guard, reason), Gap(guard, reason))
