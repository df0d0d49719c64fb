"""Claude Code's tasks: in tool calls, in its task folder and in the transcript."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator

from handrail.hosts.claude import HOST
from handrail.hosts.payload import todo_list
from handrail.model.context import Environment
from handrail.model.events import Task
from handrail.model.record import Json
from handrail.model.views import Tasks
from handrail.repo.files import read_json


def changed_tasks(tool: str, given: Json, response: Json) -> tuple[Task, ...]:
    created = response.get("task")
    if tool == "TaskCreate" and isinstance(created, dict):
        return (Task(str(created.get("id")), str(created.get("subject") or given.get("subject", "")), "pending"),)
    # An update that a hook refused is still reported, with `success: false`.
    if tool == "TaskUpdate" and response.get("success") is not False:
        return (Task(str(given.get("taskId")), str(given.get("subject") or ""), str(given.get("status") or "")),)
    return ()


class SessionTasks(Tasks):
    def __init__(self, session: str, transcript: str, env: Environment) -> None:
        self._list = env.get("CLAUDE_CODE_TASK_LIST_ID") or session
        self._transcript, self._folder = transcript, os.path.join(HOST.config_dir(env), "tasks")

    def listed(self) -> list[Task] | None:
        name = re.sub(r"[^\w-]", "-", self._list, flags=re.ASCII)
        folder = os.path.join(self._folder, name)
        if not name or not os.path.isdir(folder):
            return None
        names = sorted(
            (name for name in os.listdir(folder) if name.endswith(".json")), key=lambda name: (len(name), name)
        )
        found = (read_json(os.path.join(folder, name)) for name in names)
        return [
            Task(str(task.get("id")), str(task.get("subject", "")), str(task.get("status"))) for task in found if task
        ]

    def past(self) -> list[Task]:
        # A fork's transcript repeats its parent's TaskCreate calls, though its own list starts empty.
        # So where task folders are kept at all, only they speak for those tools.
        wanted = ("TodoWrite",) if os.path.isdir(self._folder) else ("TodoWrite", "TaskCreate", "TaskUpdate")
        calls: dict[str, Json] = {}
        tasks: dict[str, Task] = {}
        for row, block in self._blocks(rb'"name": ?"T(?:odoWrite|askCreate|askUpdate)"|"(?:newTodos|task|taskId)":'):
            if block.get("name") in wanted and isinstance(block.get("input"), dict):
                calls[str(block.get("id"))] = block
                continue
            call = calls.pop(str(block.get("tool_use_id")), None)
            if call and isinstance(row.get("toolUseResult"), dict):
                if call["name"] == "TodoWrite":
                    tasks = {todo.id: todo for todo in todo_list(call["input"].get("todos"), "content")}
                for task in changed_tasks(call["name"], call["input"], row["toolUseResult"]):
                    older = tasks.get(task.id, task)
                    tasks[task.id] = Task(task.id, task.title or older.title, task.status or older.status)
        return list(tasks.values())

    def last_message(self) -> str:
        """For a Stop event that does not carry it."""
        message = ""
        for row, block in self._blocks(rb'"type": ?"assistant"'):
            if row["type"] == "assistant":
                message = str(block.get("text", ""))
        return message

    def _blocks(self, marker: bytes) -> Iterator[tuple[Json, Json]]:
        """The main agent's content blocks, from the rows that hold `marker`. Most rows are never parsed."""
        if not os.path.isfile(self._transcript):
            return
        with open(self._transcript, "rb") as lines:
            for line in filter(re.compile(marker).search, lines):
                try:
                    row = json.loads(line)
                    if row["type"] in ("user", "assistant") and not row.get("isSidechain"):
                        yield from ((row, block) for block in row["message"]["content"] if isinstance(block, dict))
                except (ValueError, LookupError, TypeError):
                    continue  # a row that is cut off, or of a kind that we do not know
