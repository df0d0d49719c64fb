"""Every key of `handrail.toml`, with its default."""

import os
import re
import tomllib
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_serializer, field_validator, model_validator

from handrail.policy.postgres import Postgres
from handrail.policy.values import (
    Commands,
    Duration,
    Folder,
    Limits,
    Mode,
    Name,
    Patterns,
    ProjectPatterns,
    Regexes,
    RoleName,
    Switch,
    Table,
    Text,
    Texts,
    listed,
    lowered,
)
from handrail.repo.patterns import compile_pattern
from handrail.repo.project import BRANCH_PREFIX

_TEMPLATES = ("example", "sample", "template", "dist")
# `!.env/` spares a virtual environment of that name.
_ENV_FILES = [".env", ".env.*", "!.env/", "!.env.test", *(f"!.env*.{kind}" for kind in (*_TEMPLATES, "schema", "d.ts"))]


class FalseDone(Table):
    mode: Mode = "block"


class Secrets(Table):
    mode: Mode = "block"
    allow: Patterns = [
        *(f"{name}.{kind}" for kind in _TEMPLATES for name in ("*.env", ".env.*")),
        *(f"**/{folder}/**/fixtures/**" for folder in ("test", "tests", "spec", "__tests__")),
        "__fixtures__/",
        "testdata/",
    ]


class ContextCap(Table):
    mode: Mode = "block"
    limits: Limits = {
        "CLAUDE.md": "40 kB",
        "CLAUDE.local.md": "40 kB",
        "AGENTS.md": "40 kB",
        "MEMORY.md": ["25 kB", "200 lines"],
    }

    @field_serializer("limits")
    def _as_patterns(self, limits: dict[str, dict[str, int]]) -> list[dict[str, Any]]:
        return [compile_pattern(pattern) | limit for pattern, limit in limits.items()]


class RetryLoop(Table):
    mode: Mode = "block"
    strikes: int = Field(default=2, ge=1, le=100)
    expires: Duration = "2h"


class Protect(Table):
    mode: Mode = "block"
    paths: Patterns = Field(default=_ENV_FILES)
    on_change: Annotated[Literal["report", "restore"], BeforeValidator(lowered)] = "report"


class Tamper(Table):
    mode: Mode = "ask"


class Example(Table):
    command: str | None = None
    path: str | None = None
    content: str | None = None
    tool: str | None = None


Examples = Annotated[list[Example], Field(min_length=1)]


class Rule(Table):
    mode: Mode = "block"
    command: Commands = Field(default=[])
    path: Patterns = Field(default=[])
    content: Regexes = Field(default=[])
    tool: Texts = Field(default=[])
    message: str = Field(min_length=1)
    blocks: Examples
    allows: Examples

    @field_validator("blocks", "allows", mode="before", json_schema_input_type=str | list[str | Example])
    @classmethod
    def _as_tables(cls, examples: object, info: ValidationInfo) -> object:
        """A bare example is of the rule's most telling condition."""
        key = next((key for key in ("command", "content", "path") if info.data.get(key)), "tool")
        given = listed(examples)
        return [{key: each} if isinstance(each, str) else each for each in given] if isinstance(given, list) else given

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not (self.command or self.path or self.content or self.tool):
            raise ValueError("a rule needs a `command`, `path`, `content` or `tool` to match")
        if Example() in (*self.blocks, *self.allows):
            raise ValueError("an example is empty")
        return self

    def settings(self, summary: str) -> dict[str, Any]:
        return self.model_dump(exclude_none=True) | {"summary": summary}


class Destructive(Table):
    mode: Mode = "ask"


class Defect(Table):
    name: Text
    expect: Text | None = None
    file: Text | None = None
    replace: Text | None = None
    with_: str | None = Field(default=None, alias="with")
    create: Text | None = None
    content: str | None = None
    delete: Text | None = None
    patch: Text | None = None
    run: Text | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = {key for key, value in self.model_dump(by_alias=True).items() if value is not None} - {"name", "expect"}
        if given not in (
            {"file", "replace", "with"},
            {"create"},
            {"create", "content"},
            {"delete"},
            {"patch"},
            {"run"},
        ):
            raise ValueError(
                "a defect takes `file`, `replace` and `with`; `create` and `content`; `delete`; `patch`; or `run`"
            )
        if self.replace and self.replace == self.with_:
            raise ValueError("`replace` and `with` are the same")
        for path in filter(None, (self.file, self.create, self.delete)):
            if os.path.normpath(path).partition("/")[0] in ("", "..", ".", "~", ".git"):
                raise ValueError(f"{path!r} must be a path within the project, relative to its root")
        return self


Occasion = Annotated[Literal["commit", "done"], BeforeValidator(lowered)]
Occasions = Annotated[list[Occasion], BeforeValidator(listed, json_schema_input_type=Occasion | list[Occasion])]


class Gate(Table):
    run: Text
    inputs: ProjectPatterns = Field(default=[])
    when: Occasions = Field(default=[])
    branches: Texts = Field(default=["*"], min_length=1)
    timeout: Duration = "10m"
    cache: bool = True
    lock: Text | None = None
    defect: list[Defect] = Field(default=[])


class Workspace(Table):
    setup: Text | None = None
    copy_: ProjectPatterns = Field(default=[], alias="copy")
    timeout: Duration = "10m"


class Audit(Table):
    docs: ProjectPatterns = Field(default=[])
    timeout: Duration = "2m"


class Tasks(Table):
    dir: Folder = "tasks"
    timeout: Duration = "10m"


class Role(Table):
    writes: Patterns = Field(default=[])
    commands: Texts = Field(default=[])
    reviews: bool = False


class Crew(Table):
    contract: ProjectPatterns = Field(default=[])
    shared: ProjectPatterns = Field(default=[])
    branch: Text = "integration"
    agent: list[str] = Field(default=[])
    claude_args: list[str] = Field(default=[])
    attempts: int = Field(default=3, ge=1, le=100)
    timeout: Duration = "1h"
    time_limit: Duration = "72h"
    cost_limit: float = Field(default=100, gt=0, allow_inf_nan=False)


class Boundary(Table):
    mode: Mode = "block"


class Briefing(Table):
    mode: Switch = "on"
    files: Texts = Field(default=[])


class Approval(Table):
    mode: Switch = "on"


class Policy(Table):
    on_error: Annotated[Literal["allow", "block"], BeforeValidator(lowered)] = "allow"
    false_done: FalseDone = FalseDone()
    secrets: Secrets = Secrets()
    context_cap: ContextCap = ContextCap()
    retry_loop: RetryLoop = RetryLoop()
    approval: Approval = Approval()
    protect: Protect = Protect()
    tamper: Tamper = Tamper()
    destructive: Destructive = Destructive()
    rule: dict[str, Rule] = Field(default={})
    gate: dict[Name, Gate] = Field(default={})
    workspace: Workspace = Workspace()
    audit: Audit = Audit()
    tasks: Tasks = Tasks()
    role: dict[RoleName, Role] = Field(default={})
    crew: Crew = Crew()
    boundary: Boundary = Boundary()
    briefing: Briefing = Briefing()
    postgres: Postgres | None = None

    def settings(self) -> dict[str, Any]:
        """The plain data that the guards take."""
        plain = self.model_dump(by_alias=True)
        for name, gate in plain["gate"].items():
            gate.update(name=name, mode="block")
            gate["branches"] += [f"!{BRANCH_PREFIX}{role}" for role in self.role]  # these take unfinished work
            if self.postgres and re.search(r"\bhandrail\s+db\s+check\b", gate["run"]):
                gate["postgres"] = plain["postgres"]  # a pass depends on these too
                gate["defect"] = gate["defect"] or [dict.fromkeys(Defect.model_fields) | self.postgres.defect()]
        plain["tamper"]["gated"] = [gate["branches"] for gate in plain["gate"].values() if "commit" in gate["when"]]
        plain["rule"] = {
            name: rule.settings(f"this breaks the project's rule {name}") for name, rule in self.rule.items()
        }
        shipped = tomllib.loads(files(__package__).joinpath("destructive.toml").read_text(encoding="utf-8"))["rule"]
        plain["destructive"]["rules"] = [
            Rule.model_validate(rule).settings(f"this command is destructive ({name})")
            for name, rule in shipped.items()
        ]
        for name in ("boundary", "briefing"):
            plain[name] |= {key: plain["crew"][key] for key in ("contract", "shared", "branch")}
            plain[name] |= {"roles": plain["role"], "tasks_dir": self.tasks.dir}
        plain["tamper"]["restore"] = self.protect.on_change == "restore" and self.tamper.mode != "warn"
        return plain
