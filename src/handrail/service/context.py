"""The edge: the only place that asks the process for its environment, its folder and the time."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from handrail.hosts.registry import all_hosts
from handrail.model.context import Context, Environment
from handrail.model.settings import Policy
from handrail.repo.project import Project


def process_environment(warn: Callable[[str], None] = lambda _: None) -> Environment:
    try:
        cwd = os.getcwd()
    except FileNotFoundError:  # as in a worktree that has just been removed
        cwd = "/"
    return Environment(os.environ, cwd, time.time, warn)


def make_context(project: Project, policy: Policy, env: Environment) -> Context:
    return Context(project, policy, env, project.top_of(env.cwd), all_hosts)
