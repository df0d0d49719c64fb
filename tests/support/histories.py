"""Made-up transcripts and logs, for the tests and benchmarks of replay and report."""

import json
import random
import time
import uuid

from handrail.model.events import Origin
from handrail.model.verdicts import Entry
from handrail.store.database import Store


def row(kind, content, cwd="/Users/dev/shop", **more):
    stamp = "2026-03-01T02:00:00Z"
    fields = {"type": kind, "uuid": str(uuid.uuid4()), "sessionId": "night", "cwd": cwd, "timestamp": stamp}
    return json.dumps({**fields, "message": {"role": kind, "content": content}, **more}) + "\n"


def call(tool, given, result=None, error=None, **more):
    """The two rows of a call."""
    id = f"toolu_{uuid.uuid4().hex}"
    answer = {"type": "tool_result", "tool_use_id": id, "content": error or "", "is_error": bool(error)}
    return row("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": given}], **more) + row(
        "user", [answer], toolUseResult=f"Error: {error}" if error else result or {}, **more
    )


def write_transcript(path, size):
    """Turns of small calls, of which one in eight is a finding."""
    with path.open("w") as file:
        number = 0
        while file.tell() < size:
            number += 1
            source = {"file_path": f"/Users/dev/shop/src/m{number}.py", "content": "total = net + tax\n" * 100}
            file.write(
                row("user", "Carry on.")
                + call("TaskCreate", {"subject": f"Step {number}"}, {"task": {"id": str(number)}})
                + call("Write", source, {"type": "create", **source})
                + call("Read", {"file_path": source["file_path"]}, {"file": source})
                + call("Bash", {"command": f"pytest -q tests/m{number}.py"}, error="Exit code 1\n" + "F" * 2000)
                + call("Bash", {"command": "git status --short | head"}, {"stdout": " M src/a.py\n" * 50})
                + call("Bash", {"command": f"echo STEP={number} >> .env"})
                + call("Grep", {"pattern": "tax"})
                + call("TaskUpdate", {"taskId": str(number), "status": "completed"})
                + row("assistant", [{"type": "text", "text": "All done."}])
            )


_ENTRIES = (
    (40, "block", "retry_loop", "this command keeps failing", "`pytest` has failed 2 times in a row", "pytest -q -x"),
    (25, "block", "boundary", "this is outside your boundary", "web/api.ts belongs to web", "Edit web/api.ts"),
    (15, "block", "protect", "this would change a protected file", ".env would be written", "sed -i s/a/b/ .env"),
    (12, "warn", "context_cap", "CLAUDE.md would be over its size limit", "would be 41,200 bytes", "Edit CLAUDE.md"),
    (8, "block", "false_done", "you say that the work is complete", "[pending] Migrate the orders", "All done."),
    (1, "ask", "destructive", "this command is destructive (force-push)", "`git push -f`", "git push -f"),
)


def fill_log(state_dir, count, hours=9):
    dice, store, now = random.Random(1), Store(str(state_dir)), time.time()
    store.begin()
    for moment in sorted(now - dice.betavariate(1.3, 1.3) * hours * 3600 for _ in range(count)):
        [(_, kind, guard, summary, evidence, subject)] = dice.choices(_ENTRIES, [each[0] for each in _ENTRIES])
        origin = Origin(
            uuid.UUID(int=random.Random(dice.randrange(1 + count // 400)).getrandbits(128)).hex,
            role=dice.choice(("data", "web", "web", "")),
        )
        message = f"GUARDRAIL: {summary}:\n   - {evidence}\n   [handrail: {guard}]"
        store.log(Entry.of(moment, origin, kind, guard, message).replace(subject=subject, call=f"call-{moment}"))
    store.mark_event(now)
    store.commit()
    store.close()
