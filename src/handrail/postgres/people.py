"""Who the users are: the table that lists them, the columns that name one, and the few that the probes need."""

import re
from collections import Counter
from functools import cache, cached_property

from handrail.model.verdicts import UserError
from handrail.postgres.catalog import Catalog
from handrail.postgres.objects import Column, Relation, words

_USER_TABLES = ("users", "user", "app_users", "app_user", "profiles", "accounts", "account", "tenants")
_USER_WORDS = {
    *"user userid usr uid owner author creator actor caller sender requester reviewer approver assignee".split(),
    *"buyer seller customer member profile who by me sub voter payer recipient follower".split(),
}
_IDENTITY = r"(?:\(|\s|select\b|nullif\b)*(?:auth\.uid\(|auth\.jwt\(\) ->> 'sub'|(?P<setting>current_setting\())"
_PROFILE = re.compile(r"(?i)profile|user|account|people|person|wallet")
PRIVILEGED = re.compile(r"(?i)admin|staff|moderator|super|owner|manager|operator|support|reviewer|agent|service|role")


@cache
def name_parts(name: str) -> list[str]:
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return [part.lower() for part in parts if part.lower() not in ("p", "in", "arg", "param", "id", "ids", "uuid")]


def sounds_like_user(name: str) -> bool:
    parts = name_parts(name)
    return bool(parts) and (parts[-1] in _USER_WORDS or parts[-1].removesuffix("s") in _USER_WORDS)


def needs_claim(source: str) -> bool:
    """Whether SQL text asks for more of the caller's token than who they are."""
    return bool(re.search(r"(?i)auth\.(?:role|email)\(|(?:jwt\(\)|jwt.claims.{0,40}?)\s*->>?\s*'(?!sub')", source))


class People:
    """Two owners have a row in every table. A stranger and a newcomer have only signed up, and nobody has not."""

    def __init__(self, catalog: Catalog, table: str | None) -> None:
        self._catalog = catalog
        self.table = self._users_table(table)
        self._columns = {(self.table.oid, self.table.key[0])} if self.table else set()
        self._find_columns()
        kinds = Counter(catalog.relations[oid].columns[name].type.category for oid, name in self._columns)
        self.are_numbers = (
            self.table.columns[self.table.key[0]].type.category == "N" if self.table else kinds["N"] > kinds["U"]
        )
        ids = [
            str(29_000 + n) if self.are_numbers else f"{n}0000000-0000-4000-8000-00000000000{n}" for n in range(1, 6)
        ]
        self.owner, self.other, self.stranger, self.newcomer, self.nobody = ids
        self._columns = {(oid, name) for oid, name in self._columns if self.fit(catalog.relations[oid].columns[name])}
        self.profiles = [each for each in catalog.tables if each is self.table or self._is_profile(each)]

    def columns(self, table: Relation) -> list[str]:
        return [name for name in table.columns if (table.oid, name) in self._columns]

    def fit(self, column: Column) -> bool:
        """Whether it can hold a user's id."""
        kind = column.type.element or column.type
        return kind.category == "S" or (kind.base.startswith("int") if self.are_numbers else kind.base == "uuid")

    def is_made_at_sign_up(self, table: Relation) -> bool:
        on_sign_up = (each for each in self._catalog.functions if self.table and each.oid in self.table.triggers)
        return any(table.bare in words(each.source) for each in on_sign_up)

    def _users_table(self, name: str | None) -> Relation | None:
        keyed = [each for each in self._catalog.tables if len(each.key) == 1]
        if name is None:
            known = [each for wanted in _USER_TABLES for each in keyed if each.bare.lower() == wanted]
            return min(known, key=lambda each: each.name != "auth.users", default=None)
        if (table := self._catalog.find(name)) not in keyed:
            raise UserError(f"[postgres] users: there is no table {name} with a key of one column.")
        return table

    def _find_columns(self) -> None:
        links = []
        for table in self._catalog.tables:
            for key in table.constraints_of("f"):
                pairs = zip(key.columns, key.target_columns, strict=True)
                links += [((table.oid, name), (key.target, target)) for name, target in pairs]
            for name, column in table.columns.items():
                if name not in table.columns_in("f") and self._names_user(table, column):
                    self._columns.add((table.oid, name))
        while fresh := {source for source, target in links if target in self._columns} - self._columns:
            self._columns |= fresh

    def _names_user(self, table: Relation, column: Column) -> bool:
        """Without a foreign key to say so."""
        if column.type.base not in ("uuid", "text", "varchar", "int4", "int8"):
            return False
        conditions = " ".join(policy.condition for policy in table.policies)
        name = rf"(?<![\w.]){re.escape(column.sql)}(?![\w(])"
        before = rf"{name}\)?(?:::\w+)? ={_IDENTITY}"
        after = rf"auth\.uid\(\)(?: AS uid)?\)*(?:::\w+)? = \(?{name}"
        if (compared := re.search(before, conditions, re.IGNORECASE)) and not compared["setting"]:
            return True
        if re.search(after, conditions) or re.match(_IDENTITY, column.default or "") or (compared and not self.table):
            return True
        is_id = column.type.base == "uuid" or (
            re.search(r"(?i)id$|_by$", column.name) and column.name not in table.columns_in("c")
        )
        names_table = f"{'_'.join(name_parts(column.name))}s" in self._things
        return bool(is_id) and sounds_like_user(column.name) and not names_table

    @cached_property
    def _things(self) -> set[str]:
        return {each.bare for each in self._catalog.tables if each is not self.table and not _PROFILE.search(each.bare)}

    def _is_profile(self, table: Relation) -> bool:
        """Everyone who has signed up has one row in it, which confers nothing."""
        users = self.columns(table)
        if not any(len(key.columns) == 1 and key.columns[0] in users for key in table.constraints_of("pu")):
            return False
        is_made = self.is_made_at_sign_up(table)
        is_target = any(key.target == table.oid for each in self._catalog.tables for key in each.constraints_of("f"))
        return bool(is_made or is_target or _PROFILE.search(table.bare)) and not PRIVILEGED.search(table.bare)
