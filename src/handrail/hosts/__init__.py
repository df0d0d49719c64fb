"""One adapter a host. No host's field name leaves this package.

A host has `events.Payload`, which is on the hook path, and `adapter.ADAPTER`, which installs and rehearses it.
"""

from __future__ import annotations

import sys

from handrail.model.record import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.hosts.adapter import Adapter
    from handrail.hosts.delivery import Delivery


HOSTS = ("claude", "codex", "gemini")


def receive(host: str, payload: bytes | Json) -> Delivery:
    __import__(module := f"{__name__}.{host}.events")
    delivery: Delivery = sys.modules[module].Payload(payload)
    return delivery


def adapter_for(host: str) -> Adapter:
    __import__(module := f"{__name__}.{host}.adapter")
    adapter: Adapter = sys.modules[module].ADAPTER
    return adapter
