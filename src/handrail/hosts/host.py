"""What the guards can ask about an agent's host. The costly answers come from its adapter, imported on need."""

from __future__ import annotations

import os

from handrail.hosts import adapter_for
from handrail.live.disk import Host
from handrail.repo.project import Project

_HOOK_FILES = {
    "claude-local": ".claude/settings.local.json",
    "claude-project": ".claude/settings.json",
    "codex-local": ".codex/hooks.json",
    "gemini-local": ".gemini/settings.json",
}


class AgentHost(Host):
    name = ""

    def own_files(self, project: Project, top: str) -> list[str]:
        raise NotImplementedError

    def settings_files(self, project: Project, top: str) -> list[str]:
        """Its own, and then those through which `init` has hooked other hosts."""
        others = (
            f"{project.root}/{file}"
            for key, file in _HOOK_FILES.items()
            if not key.startswith(self.name) and os.path.exists(f"{project.state_dir}/installed-{key}.json")
        )
        return [*self.own_files(project, top), *others]

    def is_hooked(self, project: Project) -> bool:
        return adapter_for(self.name).is_whole(project)

    def was_installed(self, project: Project) -> bool:
        return adapter_for(self.name).was_installed(project)

    def seconds_at_turn_end(self, project: Project) -> float:
        return adapter_for(self.name).seconds_at_turn_end(project)
