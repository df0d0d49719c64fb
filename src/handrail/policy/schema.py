"""Every key of `handrail.toml`, with its default."""

import os
import re
import tomllib
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from handrail import units
from handrail.patterns import compile_pattern
from handrail.project import BRANCH_PREFIX
from handrail.shell.matching import compile_command


def _pattern(value: object) -> dict[str, Any]:
    if not isinstance(value, str):
        raise ValueError("must be a pattern in quotes")
    return compile_pattern(value)


def _seconds(value: object) -> int:
    if not (isinstance(value, str) and (seconds := units.quantity(value, units.SECONDS))):
        raise ValueError(f'{value!r} is not a duration such as "90s", "30m" or "2h"')
    return seconds


def _limit(value: object) -> dict[str, int]:
    limit = {}
    for item in value if isinstance(value, list) and value else [value]:
        if isinstance(item, str) and (size := units.quantity(item, units.BYTES)):
            limit["bytes"] = size
        elif isinstance(item, str) and (lines := units.quantity(item, units.LINES)):
            limit["lines"] = lines
        else:
            raise ValueError(f'{item!r} is not a size such as "40 kB" or "200 lines"')
    return limit


def _command(value: object) -> dict[str, Any]:
    if not isinstance(value, str):
        raise ValueError("must be a command in quotes")
    return compile_command(value)


def _regex(value: str) -> str:
    try:
        re.compile(value)
    except re.error as error:
        raise ValueError(f"{value!r} is not a regular expression: {error}") from None
    return value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _within_project(patterns: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if outside := [each["text"] for each in patterns if each["home"] or each["glob"].startswith("../")]:
        raise ValueError(f"{outside[0]!r} is outside the project")
    return patterns


def _not_blank(value: str) -> str:
    if not value.strip() or "\0" in value:
        raise ValueError("must not be empty" if "\0" not in value else "must not hold a NUL character")
    return value


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w.:-]{0,79}", value):
        raise ValueError("a name takes letters, digits and `_ - . :`")
    return value


def _role_name(value: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,59}", value):
        raise ValueError("a role's name takes letters, digits, `_` and `-`")
    return value


def _folder(value: str) -> str:
    if (folder := os.path.normpath(value)).partition("/")[0] in ("", ".", "..", "~"):
        raise ValueError(f"{value!r} must be a folder below the project's root")
    return folder


def _checked_pattern(value: object) -> object:
    return _pattern(value)["text"]


Patterns = Annotated[list[Annotated[Any, PlainValidator(_pattern)]], BeforeValidator(_listed)]
ProjectPatterns = Annotated[Patterns, AfterValidator(_within_project)]
Text = Annotated[str, AfterValidator(_not_blank)]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
Name = Annotated[str, AfterValidator(_name)]
Commands = Annotated[list[Annotated[Any, PlainValidator(_command)]], BeforeValidator(_listed)]
Regexes = Annotated[list[Annotated[str, AfterValidator(_regex)]], BeforeValidator(_listed)]
Examples = Annotated[list["Example"], Field(min_length=1)]
Duration = Annotated[Any, PlainValidator(_seconds)]
Limits = dict[Annotated[str, BeforeValidator(_checked_pattern)], Annotated[Any, PlainValidator(_limit)]]
Mode = Annotated[Literal["block", "ask", "warn", "off"], BeforeValidator(_lowered)]
Switch = Annotated[Literal["on", "off"], BeforeValidator(_lowered)]

_TEMPLATES = ("example", "sample", "template", "dist")
# `!.env/` spares a virtual environment of that name.
_ENV_FILES = [".env", ".env.*", "!.env/", "!.env.test", *(f"!.env*.{kind}" for kind in (*_TEMPLATES, "schema", "d.ts"))]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, validate_default=True)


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
    on_change: Annotated[Literal["report", "restore"], BeforeValidator(_lowered)] = "report"


class Tamper(Table):
    mode: Mode = "ask"


class Example(Table):
    command: str | None = None
    path: str | None = None
    content: str | None = None
    tool: str | None = None


class Rule(Table):
    mode: Mode = "block"
    command: Commands = Field(default=[])
    path: Patterns = Field(default=[])
    content: Regexes = Field(default=[])
    tool: Annotated[list[str], BeforeValidator(_listed)] = Field(default=[])
    message: str = Field(min_length=1)
    blocks: Examples
    allows: Examples

    @field_validator("blocks", "allows", mode="before")
    @classmethod
    def _as_tables(cls, examples: object, info: ValidationInfo) -> object:
        """A bare example is of the rule's most telling condition."""
        key = next((key for key in ("command", "content", "path") if info.data.get(key)), "tool")
        listed = _listed(examples)
        return (
            [{key: each} if isinstance(each, str) else each for each in listed] if isinstance(listed, list) else listed
        )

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


class Gate(Table):
    run: Text
    inputs: ProjectPatterns = Field(default=[])
    when: Annotated[list[Annotated[Literal["commit", "done"], BeforeValidator(_lowered)]], BeforeValidator(_listed)] = (
        Field(default=[])
    )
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
    dir: Annotated[Text, AfterValidator(_folder)] = "tasks"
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
    on_error: Annotated[Literal["allow", "block"], BeforeValidator(_lowered)] = "allow"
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
    role: dict[Annotated[str, AfterValidator(_role_name)], Role] = Field(default={})
    crew: Crew = Crew()
    boundary: Boundary = Boundary()
    briefing: Briefing = Briefing()

    def settings(self) -> dict[str, Any]:
        """The plain data that the guards take."""
        plain = self.model_dump(by_alias=True)
        for name, gate in plain["gate"].items():
            gate.update(name=name, mode="block")
            gate["branches"] += [f"!{BRANCH_PREFIX}{role}" for role in self.role]  # these take unfinished work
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
