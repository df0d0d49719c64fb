"""One module a guard. Each declares itself in a `GUARD`, and is named here in the order in which it speaks."""

MODULES = (
    "protect",
    "tamper",
    "destructive",
    "rule",
    "gate",
    "context_cap",
    "approval",
    "briefing",
    "secrets",
    "boundary",
    "false_done",
    "fake_green",
    "retry_loop",
)
