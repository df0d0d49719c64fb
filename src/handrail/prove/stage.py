"""Where planted sessions run: through the installed hooks, with state that is thrown away."""

import os
import shutil
import tempfile
import uuid
from pathlib import Path
from typing import Self

from handrail.hosts.adapter import Adapter, Wiring
from handrail.hosts.claude.rehearsal import UNHOOKING
from handrail.model.events import Event, Origin, SettingsChange
from handrail.model.verdicts import Verdict
from handrail.policy import policy_in_force
from handrail.repo.changes import Change
from handrail.repo.files import read_text
from handrail.repo.project import SCRATCH_VARIABLE, STATE_DIR_VARIABLE, Project


class Stage:
    def __init__(self, project: Project, adapter: Adapter, wiring: Wiring) -> None:
        self.project, self.adapter, self.wiring = project, adapter, wiring

    def __enter__(self) -> Self:
        self._folder = Path(tempfile.mkdtemp(prefix="handrail-")).resolve()
        self._template = self._folder / "state"
        self.understudy = self.project.replace(state_dir=str(self._template))
        policy_in_force(self.understudy)  # compiled once, for all sessions
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._folder)

    def rehearse(self, events: tuple[Event, ...], plant: tuple[str, str] | None = None) -> Verdict:
        """The verdict on a session's last event. A file is planted only in an empty project with these controls."""
        session = str(uuid.uuid4())
        root, env = (
            self.project.root,
            {STATE_DIR_VARIABLE: str(shutil.copytree(self._template, self._folder / session))},
        )
        plant = UNHOOKING if isinstance(events[-1], SettingsChange) else plant
        if plant:
            root = env[SCRATCH_VARIABLE] = str(self._folder / f"{session}-project")
            for path in (self.project.policy_file, *self.adapter.host.settings_files(self.project, self.project.root)):
                if path.startswith(f"{self.project.root}/") and (text := read_text(path)):
                    Change(Path(root, os.path.relpath(path, self.project.root)), text).apply()
            os.makedirs(root, exist_ok=True)
        verdicts = []
        for number, event in enumerate(events, 1):
            if plant and number == len(events):
                Change(Path(root, plant[0]), plant[1]).apply()
            origin = Origin(session, "", root, event.origin.role)
            verdicts.append(self.adapter.deliver(event.replace(origin=origin), self.wiring, self.project, env))
        return verdicts[-1].replace(notices=tuple(notice for verdict in verdicts for notice in verdict.notices))
