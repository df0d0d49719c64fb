"""What the guards can ask about Claude Code."""

from __future__ import annotations

import os

from handrail.hosts.claude import config_dir
from handrail.hosts.claude.tasks import TaskSource
from handrail.live.disk import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.project import Project


class Claude(TaskSource, Host):
    def settings_files(self, project: Project, top: str) -> list[str]:
        folders = dict.fromkeys(os.path.join(folder, ".claude") for folder in (project.root, top))
        files = [os.path.join(folder, name) for folder in folders for name in ("settings.local.json", "settings.json")]
        return [*files, os.path.join(config_dir(), "settings.json")]

    def is_hooked(self, project: Project) -> bool:
        from handrail.hosts.claude.health import read_wiring

        return read_wiring(project).is_whole

    def seconds_at_turn_end(self, project: Project) -> float:
        from handrail.hosts.claude.health import read_wiring

        handlers = (handler for handler in read_wiring(project).all_handlers if handler.event == "Stop")
        given = (handler.fields.get("timeout") for handler in handlers)
        # The default has not been verified, so a short one is assumed.
        return min((seconds for seconds in given if isinstance(seconds, int | float)), default=30)

    def was_installed(self, project: Project) -> bool:
        from handrail.hosts.claude.install import read_receipt
        from handrail.hosts.claude.settings import Scope

        return any(read_receipt(project, scope) for scope in Scope)
