"""Run a policy over past transcripts."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from handrail.history.past import PastFiles, PastHooks, context_at
from handrail.hosts.adapter import Step, TranscriptReader
from handrail.hosts.registry import adapter_for
from handrail.model.context import Context
from handrail.model.events import BeforeCall, Event, TurnEnd
from handrail.model.record import Json
from handrail.model.verdicts import Entry, UserError
from handrail.model.views import Views
from handrail.service.journal import Journal
from handrail.service.pipeline import Request, decide
from handrail.tasks.in_force import task_files
from handrail.text.messages import read_message
from handrail.text.wording import subject_of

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
    def __init__(self, context: Context, paths: list[Path] | None) -> None:
        """Of these transcripts or folders, or else of the project's. Raises UserError if there are none."""
        adapters = (adapter_for(host.name) for host in context.hosts())
        self.host, transcripts = next(
            (each.host, found) for each in adapters for found in [each.transcripts()] if found
        )
        self._transcripts = transcripts
        self._sessions = sessions = transcripts.sessions_in(paths or transcripts.transcripts_of(context))
        if not sessions:
            where = ", ".join(map(str, paths or ())) or transcripts.transcript_folder(context.project.root, context.env)
            raise UserError(f"there is no transcript in {where}. Name a .jsonl file, or a folder that holds some.")
        policy = context.policy
        heard = {name: guard for name, guard in policy.guards.items() if name not in _UNHEARD}
        self._context = context.replace(policy=policy.replace(guards=heard))
        self._has_roles = bool(policy.role) and policy.is_on("boundary")
        self._has_tasks = bool(task_files(context))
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
        reader = self._transcripts.open_reader(advance)
        for files in self._sessions:
            folder = self._transcripts.starting_folder(files[0]) or self._context.project.root
            if re.match(r"[A-Za-z]:\\", folder):
                self._gap("all", "a session is from Windows, whose paths handrail does not read").count += 1
                continue
            yield from self._session(context_at(folder, self._context, self.host), reader, files)
        for reason, count in (+reader.skipped).items():
            self._gap("all", reason).count += count

    def _session(self, context: Context, reader: TranscriptReader, paths: list[Path]) -> Iterator[Entry]:
        files, journal, step = PastFiles(context), Journal(), None
        views = Views(context.project, 0, context.top, files, hooks=PastHooks(context, self.host))
        for step in reader.steps(paths, context.env):
            files.begin(step)
            journal.entries.clear()
            decide(Request(step.event, context, views.replace(now=step.time), journal, lambda *_: False))
            entries = [each for each in journal.entries if each.kind not in ("inform", "approved")]  # nobody was asked
            yield from self._count(step, entries, files)
        if step:
            self.examined["sessions"] += 1

    def _count(self, step: Step, entries: list[Entry], files: PastFiles) -> Iterator[Entry]:
        event, guards = step.event, self._context.policy.guards
        if isinstance(event, BeforeCall | TurnEnd):
            self.examined["calls" if isinstance(event, BeforeCall) else "turns"] += 1
        if step.time:
            start, end = self.span or (step.time, step.time)
            self.span = min(start, step.time), max(end, step.time)
        is_whole = all(each.guard != "secrets" for each in entries)
        for guard, reason in dict.fromkeys(self._unknowns(event, files)):
            if guard not in guards or guards[guard].mode != "off":
                gap = self._gap(guard, reason)
                gap.count += 1
                if len(gap.examples) < _EXAMPLES:
                    subject = subject_of(event, whole=is_whole)
                    gap.examples.append({"time": step.time, "session": event.origin.session, "subject": subject})
        self.findings.update(entry.guard for entry in entries if entry.kind in ("block", "ask", "warn"))
        for entry in entries:
            yield entry.replace(subject=subject_of(event, whole=is_whole)) if entry.kind == "error" else entry

    def _unknowns(self, event: Event, files: PastFiles) -> Iterator[tuple[str, str]]:
        policy, script = self._context.policy, files.last_script
        is_checked = policy.gates_at("done") or self._has_tasks
        if isinstance(event, TurnEnd) and is_checked and read_message(event.message).is_claim:
            yield "false_done", "whether the gates were green, and handrail's tasks verified, at a claim"
        if not isinstance(event, BeforeCall):
            return
        changes = (*event.call.changes, *script.changes)
        if any(each.adds_text and files.read(each.path) is None and files.is_capped(each.path) for each in changes):
            yield "context_cap", "a file's size at the time"
        if files.lacked_listing:
            yield "protect", "which files a glob, a folder or git named at the time"
        if files.lacked_existence:
            yield "protect", "whether a file existed at the time"
        if any(each.kind == "delete" and each.destroys for each in changes) or any(
            each.discards for each in script.effects
        ):
            yield "destructive", "what unsaved work a command discarded"
        if not script.complete:
            yield "all", "part of a command could not be read"
        if event.call.opaque and (not script.certain or event.call.command is None):
            yield "all", "what a script, program or unknown tool changed on disk"
        elif any(each.adds_text and each.content is None for each in script.changes):
            yield "secrets", "what text a command put into a file"
        if any(each.program == "git" and "commit" in each.args for each in script.commands):
            gates = ", and whether its gates were green" if policy.gates_at("commit") else ""
            yield "commit", f"what a commit held{gates}"
        if changes and self._has_roles:
            yield "boundary", "what role the agent had"

    def _gap(self, guard: str, reason: str) -> Gap:
        return self._gaps.setdefault((guard, reason), Gap(guard, reason))
