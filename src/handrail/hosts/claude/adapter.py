"""Claude Code's parts, as one adapter."""

from handrail.hosts.adapter import Adapter
from handrail.hosts.claude import health, install, rehearsal
from handrail.hosts.claude.host import Claude
from handrail.hosts.claude.settings import settings_path


class ClaudeAdapter(Adapter):
    name, title, host, turn_end = "claude", "Claude Code", Claude(), "Stop"

    settings_path = staticmethod(settings_path)
    install, uninstall = staticmethod(install.install), staticmethod(install.uninstall)
    read_wiring = staticmethod(health.read_wiring)
    is_whole = staticmethod(health.is_whole)
    diagnose = staticmethod(health.diagnose)
    deliver = staticmethod(rehearsal.deliver)


ADAPTER = ClaudeAdapter()
