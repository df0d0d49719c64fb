"""The adapter of a host that has one hook file for a project and one for the user, and answers in JSON."""

import copy
import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path

from handrail.hosts import hookfile
from handrail.hosts.adapter import STOP_TIMEOUT_SECONDS, TIMEOUT_SECONDS, Adapter, Undelivered, Wiring, own_python
from handrail.hosts.checks import Check, Status
from handrail.hosts.hookfile import Scope
from handrail.hosts.rehearsal import Answer, run_handlers, spoken
from handrail.model.events import AfterCall, Event
from handrail.model.record import Json
from handrail.model.verdicts import Action, UserError, Verdict
from handrail.repo.changes import Change
from handrail.repo.files import read_json, read_text
from handrail.repo.git import ask_git
from handrail.repo.project import Project

_FAIL_OPEN, _FAIL_CLOSED = " || exit 1", " || exit 2"
# A hook runs in the session's folder, which may lie below the project's .venv.
_TEAMMATES_PROGRAM = (
    'PATH="$PATH:$HOME/.local/bin:.venv/bin"; '
    'command -v handrail >/dev/null || PATH="$PATH:$(git rev-parse --show-toplevel)/.venv/bin"; handrail'
)


class PlainAdapter(Adapter):
    events: tuple[str, ...]
    before_call: str
    tools: tuple[str, ...]  # that a matcher must not leave out
    has_comments = False

    @abstractmethod
    def payload_for(self, event: Event) -> Json:
        """Raises Unsupported."""

    def extras(self, project: Project, scope: Scope, policy: Json, receipt: Json) -> Iterator[Change]:
        """Other files to change along with the hooks."""
        yield from ()

    def undo_extras(self, project: Project, scope: Scope, receipt: Json) -> Iterator[Change]:
        yield from ()

    def switched_off(self, project: Project, wiring: Wiring) -> str | None:
        return None

    def receipt_path(self, project: Project, scope: Scope) -> Path:
        return super().receipt_path(project, Scope.local if scope is Scope.project else scope)  # they share a file

    def install(self, project: Project, scope: Scope, policy: Json, *, sandboxed: bool = False) -> Iterator[Change]:
        path = self.settings_path(project, scope)
        before = hookfile.read_settings(path, comments=self.has_comments)
        settings = copy.deepcopy(before)
        hookfile.add_handlers(settings, {event: self._handler(event, scope, policy) for event in self.events}, path)
        receipt: Json = {"format": 1, "existed": path.exists(), "excluded": []} | self._receipt(project, scope)
        changes, notes = list(self.extras(project, scope, policy, receipt)), [f"{self.title} runs handrail's hooks"]
        if scope is Scope.local and ask_git(project.root, "ls-files", "--", str(path)):
            notes.append("git tracks this file, and it now names this machine's Python; `--scope project` does not")
        if settings != before:
            changes.append(Change(path, hookfile.dump(settings, path), tuple(notes)))
        made = [f"/{project.relative(str(each.path))}" for each in changes if not each.path.exists()]
        hidden = [] if scope is not Scope.local else [*receipt["excluded"], *made]
        yield from self._exclude(project, receipt, hidden)
        yield Change(self.receipt_path(project, scope), json.dumps(receipt), private=True)
        yield from changes

    def uninstall(self, project: Project, scope: Scope) -> Iterator[Change]:
        path, receipt = self.settings_path(project, scope), self._receipt(project, scope)
        if not (receipt or "handrail" in (read_text(str(path)) or "")):
            return
        settings = hookfile.read_settings(path, comments=self.has_comments)
        yield from self.undo_extras(project, scope, receipt)
        if events := hookfile.remove_handlers(settings):
            hooks = {event: listed for event, listed in settings.pop("hooks").items() if listed or event not in events}
            settings |= {"hooks": hooks} if hooks else {}
            text = hookfile.dump(settings, path) if settings or receipt.get("existed", True) else None
            yield Change(path, text, (f"{self.title} no longer runs handrail's hooks",))
        if receipt:
            yield from self._exclude(project, receipt, [])
            yield Change(self.receipt_path(project, scope), None, private=True)

    def read_wiring(self, project: Project) -> Wiring:
        wiring = Wiring()
        for path, scope in {self.settings_path(project, each): each for each in (Scope.local, Scope.user)}.items():
            try:
                if handlers := hookfile.our_handlers(hookfile.read_settings(path, comments=self.has_comments)):
                    wiring.handlers[scope] = handlers
            except UserError as error:
                wiring.fail(f"{error} {self.title} runs no hook from that file")
        if wiring.handlers and (switch := self.switched_off(project, wiring)):
            wiring.handlers.clear()
            wiring.fail(f"{switch} switches the hooks off")
        elif not (wiring.handlers or wiring.checks):
            wiring.is_bare = True
            wiring.fail(f"no hooks are installed for {self.title}; run `handrail init --host {self.name}`")
        return wiring

    def is_whole(self, project: Project) -> bool:
        return not self._missing(self.read_wiring(project))

    def diagnose(self, project: Project, wiring: Wiring, policy: Json, last_event: float | None) -> Iterator[Check]:
        yield from wiring.checks
        if not wiring.handlers:
            return
        again = f"run `handrail init --host {self.name}`"
        for scope in wiring.handlers:
            yield Check(Status.ok, f"hooks are installed in {self.settings_path(project, scope)}")
        if missing := self._missing(wiring):
            yield Check(Status.problem, f"no hook of {self.title} runs on {', '.join(missing)}; {again}")
        if len(wiring.handlers) > 1:
            yield Check(
                Status.warning, f"{self.title} has hooks for the project and the user, so both may judge an event"
            )
        if any(
            each.fields.get("timeout", self.ticks) < self.ticks
            for each in wiring.all_handlers
            if isinstance(each.fields.get("timeout"), int)
        ):
            yield Check(Status.problem, f"a hook of {self.title} times out in under a second; {again}")
        fails_closed = any(each.fields["command"].endswith(_FAIL_CLOSED) for each in wiring.all_handlers)
        if fails_closed != (policy["on_error"] == "block"):
            yield Check(
                Status.problem, f'the hooks were installed before on_error became "{policy["on_error"]}"; {again}'
            )
        yield from (Check(Status.problem, step) for step in self.steps_left(project, wiring, policy))

    def deliver(self, event: Event, wiring: Wiring, project: Project, env: dict[str, str]) -> Verdict:
        return self.send(self.payload_for(event), event, wiring, project, env)

    def send(self, payload: Json, event: Event, wiring: Wiring, project: Project, env: dict[str, str]) -> Verdict:
        answers = run_handlers(payload, event.origin.role, wiring, project, env, self.ticks)
        return max((self._read(answer, event) for answer in answers), key=lambda verdict: verdict.action)

    def _read(self, answer: Answer, event: Event) -> Verdict:
        if answer.status:
            raise Undelivered(answer.failure)
        verdict = spoken(answer.output)
        if answer.output.get("decision") == "block":
            return verdict.replace(action=Action.BLOCK, message=answer.output["reason"])
        is_objection = isinstance(event, AfterCall) and verdict.action is Action.INFORM  # all that a block can do there
        return verdict.replace(action=Action.BLOCK) if is_objection else verdict

    def _handler(self, event: str, scope: Scope, policy: Json) -> Json:
        """A missing program exits 127, which Gemini takes for a denial of every call."""
        program = _TEAMMATES_PROGRAM if scope is Scope.project else own_python()
        ending = _FAIL_CLOSED if policy["on_error"] == "block" and event == self.before_call else _FAIL_OPEN
        seconds = STOP_TIMEOUT_SECONDS if event == self.turn_end else TIMEOUT_SECONDS
        return {
            "type": "command",
            "command": f"{program} hook --host {self.name}{ending}",
            "timeout": seconds * self.ticks,
        }

    def _missing(self, wiring: Wiring) -> list[str]:
        whole = re.compile(rf" hook --host {self.name}(?: \|\| exit [12])?$")
        handlers = [each for each in wiring.all_handlers if whole.search(str(each.fields["command"]))]
        needed = [*((event, "") for event in self.events), *((self.before_call, tool) for tool in self.tools)]
        return [" for ".join(filter(None, each)) for each in needed if not any(it.receives(*each) for it in handlers)]

    def _receipt(self, project: Project, scope: Scope) -> Json:
        return read_json(str(self.receipt_path(project, scope)))

    def _exclude(self, project: Project, receipt: Json, wanted: list[str]) -> Iterator[Change]:
        """Have git ignore just these, of the files that `init` made."""
        if project.git_dir and set(wanted) != set(receipt["excluded"]):
            exclude, lines = project.excludes()
            lines = [line for line in lines if line not in (*receipt["excluded"], *wanted)]
            receipt["excluded"] = list(dict.fromkeys(wanted))
            notes = (f"git ignores {', '.join(receipt['excluded'])}",) * bool(wanted)
            yield Change(Path(exclude), "".join(f"{line}\n" for line in (*lines, *receipt["excluded"])), notes)
