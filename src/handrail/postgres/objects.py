"""What a schema consists of. Each `name` is as people say it, and each `sql` is quoted for a statement."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property

from handrail.postgres.session import Row, literal

COMMANDS = ("select", "insert", "update", "delete")


@dataclass(frozen=True)
class Type:
    base: str  # below any domains
    category: str  # pg_type.typcategory
    labels: tuple[str, ...] = ()
    checks: str = ""  # of its domains
    element: "Type | None" = None


@dataclass(frozen=True)
class Column:
    """Or a parameter."""

    name: str
    sql: str
    declared: str
    type: Type
    required: bool = False
    default: str | None = None
    generated: bool = False  # takes no value from a client
    length: int | None = None


@dataclass(frozen=True)
class Constraint:
    name: str
    kind: str  # pg_constraint.contype; a unique index counts as "u" and a partition's bounds as "b"
    columns: tuple[str, ...]
    condition: str = ""
    target: int = 0
    target_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Policy:
    name: str
    sql: str
    command: str
    permissive: bool
    named: list[str]  # the client roles that it names, or whose groups it names
    public: bool
    condition: str

    def covers(self, role: str, command: str) -> bool:
        return (self.public or role in self.named) and self.command in (command, "all")

    @property
    def only_denies(self) -> bool:
        return set(self.condition.split()) == {"false"}


@dataclass(eq=False)
class Relation:
    oid: int
    name: str
    sql: str
    bare: str
    schema_sql: str
    kind: str  # pg_class.relkind
    secured: bool
    invoker: bool
    source: str  # of a view
    parents: list[int]
    triggers: list[int]  # their functions
    own: bool  # and not the platform's or an extension's
    columns: dict[str, Column] = field(default_factory=dict)
    constraints: list[Constraint] = field(default_factory=list)
    policies: list[Policy] = field(default_factory=list)

    @property
    def is_table(self) -> bool:
        return self.kind in "rp"

    @cached_property
    def key(self) -> tuple[str, ...]:
        keys = sorted(self.constraints_of("pu"), key=lambda each: each.kind)
        return next((each.columns for each in keys if each.columns and not each.condition), ())

    def constraints_of(self, kinds: str) -> list[Constraint]:
        return [each for each in self.constraints if each.kind in kinds]

    def columns_in(self, kinds: str) -> set[str]:
        return {name for each in self.constraints_of(kinds) for name in each.columns}

    def listed(self, names: Iterable[str]) -> str:
        return ", ".join(self.columns[name].sql for name in names)

    def insert(self, row: Row, *, overriding: bool = False) -> str:
        if not row:
            return f"insert into {self.sql} default values"
        values = ", ".join(map(literal, row.values()))
        into = f"{self.sql} ({self.listed(row)})"
        if overriding:
            into += " overriding system value"
        return f"insert into {into} values ({values})"

    def update(self, changes: Mapping[str, str | None], where: str = "") -> str:
        assignments = ", ".join(f"{self.columns[name].sql} = {literal(value)}" for name, value in changes.items())
        statement = f"update {self.sql} set {assignments}"
        if where:
            statement += f" where {where}"
        return statement


@dataclass(eq=False)
class Function:
    oid: int
    name: str
    sql: str
    bare: str
    schema_sql: str
    arguments: str  # their types
    kind: str  # pg_proc.prokind
    returns: str
    definer: bool
    settings: list[str]
    source: str
    callers: list[str]  # among the client roles
    own: bool
    parameters: list[tuple[str, Column]]  # each with its pg_proc.proargmodes

    @property
    def signature(self) -> str:
        return f"{self.sql}({self.arguments})"


@cache
def words(source: str) -> frozenset[str]:
    """Whatever could be a name in SQL text. Dynamic SQL keeps its names in strings, so those count."""
    quoted = (name.replace('""', '"') for name in re.findall(r'"((?:[^"]|"")+)"', source))
    return frozenset((*quoted, *re.findall(r"[\w$]+", source.lower())))
