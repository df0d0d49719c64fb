"""The `--host` option."""

from enum import StrEnum
from typing import Annotated

import typer

from handrail.hosts import HOSTS, adapter_for
from handrail.hosts.adapter import Adapter, adapters_in_use
from handrail.repo.project import Project

Host = StrEnum("Host", HOSTS)  # type: ignore[misc]
Hosts = Annotated[
    list[Host] | None, typer.Option("--host", case_sensitive=False, help="The agent; repeat it for several.")
]


def chosen(project: Project, hosts: list[Host] | None) -> list[Adapter]:
    """By default those that are in use, or else Claude Code."""
    return (
        [adapter_for(name) for name in dict.fromkeys(hosts or ())]
        or adapters_in_use(project)
        or [adapter_for(HOSTS[0])]
    )
