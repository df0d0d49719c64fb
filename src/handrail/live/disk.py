"""A world that reads the real disk, and writes nothing."""

from __future__ import annotations

import os
import time

from handrail.guards.world import World
from handrail.model.events import Origin, Task
from handrail.model.record import Json
from handrail.repo.files import read_text
from handrail.repo.project import CLUTTER, Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from handrail.watch.survey import Survey


class Host:
    """What only a host's adapter can find out. These answers are those of a host without settings or tasks."""

    def settings_files(self, project: Project, top: str) -> list[str]:
        return []

    def is_hooked(self, project: Project) -> bool:
        return True

    def was_installed(self, project: Project) -> bool:
        return False

    def seconds_at_turn_end(self, project: Project) -> float:
        """After which the host gives up on the hook and lets the turn end."""
        return float("inf")

    def tasks(self) -> list[Task] | None:
        return None

    def past_tasks(self) -> list[Task]:
        return []


class DiskWorld(World):
    def __init__(self, project: Project, policy: Json, host: Host, cwd: str) -> None:
        super().__init__(project, time.time())
        self.policy, self.host = policy, host
        self.home = self.top = project.top_of(cwd)
        self.tasks_problem: str | None = None
        self._planned: list[Json] | None = None
        self._uncommitted: dict[str, list[Any]] | None = None
        self.host_settings = host.settings_files(project, self.top)
        self._listed: list[str] | None = None
        self._waivers: list[Json] | None = None

    def read(self, path: str) -> str | None:
        return read_text(path)

    def protected_below(self, folder: str) -> list[str]:
        if self._listed is None:
            self._listed = self.survey().expand()[0]
        return [path for path in self._listed if path.startswith(os.path.join(folder, ""))]

    def is_hooked(self) -> bool:
        return self.host.is_hooked(self.project)

    def was_installed(self) -> bool:
        return self.host.was_installed(self.project)

    def waived(self, guard: str, path: str | None) -> bool:
        from handrail.store import waivers

        if self._waivers is None:
            self._waivers = waivers.current(self.project, self.now)
        return any(waivers.covers(waiver, guard, path, self.project) for waiver in self._waivers)

    def tasks(self) -> list[Task] | None:
        return self.host.tasks()

    def past_tasks(self) -> list[Task]:
        return self.host.past_tasks()

    def planned_tasks(self) -> list[Json]:
        if self._planned is None:
            self._planned = []
            if os.path.isdir(os.path.join(self.project.root, self.policy["tasks"]["dir"])):
                from handrail.tasks import tasks_in_force
                from handrail.tasks.records import with_records

                tasks, self.tasks_problem = tasks_in_force(self.project, self.policy)
                self._planned = with_records(self.project, tasks)
        return self._planned

    def has_passed_here(self, task: Json, origin: Origin) -> bool:
        if not (origin.slot and task["status"] == "running"):
            return False
        from handrail.gates.tree import Tree
        from handrail.tasks.accept import content_of

        is_reviewer = origin.role != task["role"]
        return is_reviewer or bool(task.get("passed_on") == content_of(Tree(self.project, self.home)))

    def gate_standings(self) -> list[str]:
        if not self.policy["gate"]:
            return []
        from handrail.gates.runner import standing
        from handrail.gates.tree import Tree

        tree = Tree(self.project, self.home)
        return [standing(gate, tree) for gate in self.policy["gate"].values()]

    def uncommitted(self) -> dict[str, list[Any]]:
        from handrail.repo.git import git_paths

        if self._uncommitted is None:
            rows = (
                git_paths(self.home, "status", "--untracked-files=all", "--no-renames") if self.project.git_dir else []
            )
            status = {os.path.join(self.home, row[3:]): row[:2] for row in rows if not row.endswith("/")}
            self._uncommitted = {
                path: [code, os.lstat(path).st_mtime_ns if os.path.lexists(path) else 0]
                for path, code in status.items()
                if not (code == "??" and self._is_clutter(path))
            }
        return self._uncommitted

    def ignored(self, paths: list[str]) -> set[str]:
        from handrail.repo.git import ask_git

        inside = [path for path in paths if path.startswith(f"{self.home}/")]
        listing = "".join(f"{path}\0" for path in inside)
        answer = (listing and ask_git(self.home, "check-ignore", "-z", "--stdin", stdin=listing)) or ""
        return {*answer.split("\0")[:-1], *filter(self._is_clutter, inside)}

    def files_below(self, folder: str) -> list[str]:
        from handrail.repo.git import git_paths

        if not (self.project.git_dir and os.path.isdir(folder)):
            return [os.path.join(folder, "*")] * os.path.isdir(folder)
        names = git_paths(folder, "ls-files", "--cached", "--others", "--exclude-standard")
        return [os.path.join(folder, name) for name in names] or [os.path.join(folder, "*")] * (
            "/.git/" in f"{folder}/"
        )

    def branch_at(self, folder: str) -> str:
        from handrail.repo.git import ask_git

        return (ask_git(folder, "branch", "--show-current") or "").strip()

    def has_branch(self, name: str) -> bool:
        from handrail.repo.git import ask_git

        return bool(ask_git(self.top, "rev-parse", "-q", "--verify", f"refs/heads/{name}"))

    def _is_clutter(self, path: str) -> bool:
        return not set(CLUTTER).isdisjoint(path[len(self.home) :].split("/"))

    def survey(self) -> Survey:
        from handrail.watch.survey import Survey

        project, on = (
            self.project,
            {name for name in ("protect", "context_cap", "tamper") if self.policy[name]["mode"] != "off"},
        )
        controls = [project.policy_file, project.waivers_file, *self.host_settings]
        if project.git_dir:
            controls += [os.path.join(project.git_dir, "config"), *(f"{folder}/" for folder in project.hook_folders())]
        protected = self.policy["protect"]["paths"] if "protect" in on else []
        capped = self.policy["context_cap"]["limits"] if "context_cap" in on else []
        return Survey(project, self.top, protected, capped, controls if "tamper" in on else [])
