"""What the guards can ask about Claude Code."""

from __future__ import annotations

import os

from handrail.hosts.claude import config_dir
from handrail.hosts.claude.tasks import TaskSource
from handrail.hosts.host import AgentHost
from handrail.repo.project import Project


class Claude(TaskSource, AgentHost):
    name = "claude"

    def own_files(self, project: Project, top: str) -> list[str]:
        folders = dict.fromkeys(os.path.join(folder, ".claude") for folder in (project.root, top))
        files = [os.path.join(folder, name) for folder in folders for name in ("settings.local.json", "settings.json")]
        return [*files, os.path.join(config_dir(), "settings.json")]
