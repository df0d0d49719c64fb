"""`handrail hook`: one event in, one reply out. This is the lean path; mind what it imports."""

from __future__ import annotations

import os
import sys

from handrail.hosts import HOSTS, receive
from handrail.hosts.decision import decide
from handrail.model.verdicts import Reply, UserError
from handrail.text.wording import describe, printable


def hook(host: str = "claude") -> None:
    """Judge the hook event on standard input. The agent runs this; you need not."""
    if host not in (*HOSTS, "git"):
        raise UserError(f"--host takes {', '.join(HOSTS)} or git, not {host!r}.")
    payload = sys.stdin.buffer.read() if sys.stdin else b""
    reply = _answer_git(payload) if host == "git" else (delivery := receive(host, payload)).reply(decide(delivery))
    for stream, text in ((sys.stdout, reply.stdout), (sys.stderr, reply.stderr)):
        stream.buffer.write(text.encode())
        stream.flush()
    os._exit(reply.status)  # all is saved, and tearing down the interpreter takes a tenth of the hook's time


def _answer_git(moves: bytes) -> Reply:
    from handrail.hosts.git.hook import answer

    try:
        return answer(os.fsdecode(moves))
    except Exception as error:
        return Reply(0, "", f"handrail: internal error: {printable(describe(error))}\n")
