"""Follow each function's privileges and settings through the migrations."""

import re
from dataclasses import dataclass, field

from handrail.postgres.catalog import ARGUMENTS, FUNCTIONS
from handrail.postgres.objects import words
from handrail.postgres.scripts import Script, Statement
from handrail.postgres.server import Connection

EXECUTE, SET, DEFINER = "execute", "set", ("security", "definer")
Traits = dict[tuple[str, str], bool | str]  # whether each role may execute it, its settings, and DEFINER

_VERSIONS = f"""
select p.oid, nspname || '.' || proname, proname,
       quote_ident(nspname) || '.' || quote_ident(proname) || '(' || {ARGUMENTS} || ')',
       md5(prosrc), prosecdef, coalesce(proconfig, '{{}}'),
       (select json_object_agg(role, has_function_privilege(role, p.oid, 'execute'))
        from (select rolname::text from pg_roles where rolname !~ '^pg_' and not rolsuper
              union all select 'public') as roles (role))
from {FUNCTIONS}
"""
_CLOSING = r"(?is)alter\s+default\s+privileges\b.*\brevoke\b.*\bon\s+tables\s+from\b.*\b(?:anon|authenticated)\b"
_MAY_CHANGE_ONE = re.compile(r"(?is)(?!create\s+(?:table|policy|(?:unique\s+)?index)|insert\b|comment\b)")
_CREATION = re.compile(r"(?is)create\s+(?:or\s+replace\s+)?(?:function|procedure)\s+((?:\"[^\"]*\"|[^(])*)")


@dataclass(frozen=True)
class Version:
    oid: int
    name: str
    bare: str
    signature: str
    body: str
    traits: Traits


@dataclass
class Lineage:
    now: Version
    intended: Traits  # as first made, and as changed on purpose since
    causes: dict[tuple[str, str], str] = field(default_factory=dict)  # the migration that changed a trait in passing
    exists: bool = True


class History:
    def __init__(self) -> None:
        self.lineages: dict[str, Lineage] = {}
        self.revoked: set[str] = set()  # the words of every REVOKE
        self.revokes_defaults = False  # on tables that are still to come

    def note(self, connection: Connection, script: Script) -> None:
        """Call it after each migration."""
        for text in (each.text for each in script.statements):
            self.revoked |= words(text) if text[:6].lower() == "revoke" else set()
            self.revokes_defaults |= bool(re.match(_CLOSING, text))
        if not any(_MAY_CHANGE_ONE.match(each.text) for each in script.statements):
            return
        versions = _versions(connection)
        creations = [(found[1], each) for each in script.statements if (found := _CREATION.match(each.text))]
        left = {key: each for key, each in self.lineages.items() if key not in versions}
        for signature, version in versions.items():
            lineage = self.lineages.get(signature) or self._predecessor(version, left)
            if lineage and lineage.now != version:
                made = [each for head, each in creations if version.bare in words(head)]
                _advance(lineage, version, script, made[-1] if made else None)
            self.lineages[signature] = lineage or Lineage(version, dict(version.traits))
        for signature, lineage in self.lineages.items():
            lineage.exists = signature in versions

    def _predecessor(self, version: Version, left: dict[str, Lineage]) -> Lineage | None:
        """The same function under a new name, or one of this name that has just made way for new parameters."""
        renamed = [key for key, each in left.items() if each.now.oid == version.oid]
        keys = renamed or [key for key, each in left.items() if each.exists and each.now.name == version.name]
        if not keys:
            return None
        del left[keys[0]]
        return self.lineages.pop(keys[0])


def _advance(lineage: Lineage, new: Version, script: Script, creation: Statement | None) -> None:
    old = lineage.now
    is_recreated = new.oid != old.oid
    is_rewritten = is_recreated or new.body != old.body or creation is not None
    was_closed = lineage.intended[EXECUTE, "public"] and not new.traits[EXECUTE, "public"]
    for trait in old.traits.keys() | new.traits.keys():
        before, after = old.traits.get(trait), new.traits.get(trait)
        if before == after:
            continue
        if trait[0] == EXECUTE:  # a role that comes or goes is no drift, nor is closing a function to the public
            in_passing = is_recreated and None not in (before, after) and not was_closed
        else:  # nor is pinning its path, or tightening it
            is_tighter = trait not in lineage.intended or after in ('""', f"{before}, pg_temp")
            in_passing = is_rewritten and not (trait == (SET, "search_path") and is_tighter)
        if in_passing:
            lineage.causes[trait] = script.name + (f", line {creation.line}" if creation else "")
        elif after is None:
            lineage.intended.pop(trait, None)
        else:
            lineage.intended[trait] = after
    lineage.now = new


def _versions(connection: Connection) -> dict[str, Version]:
    with connection.transaction(force_rollback=True):
        connection.execute("set local search_path = pg_catalog")
        rows = connection.execute(_VERSIONS).fetchall()
    versions = {}
    for oid, name, bare, signature, body, definer, settings, roles in rows:
        traits: Traits = {DEFINER: definer}
        traits |= {(SET, key): value for key, _, value in (each.partition("=") for each in settings)}
        traits |= {(EXECUTE, role): may for role, may in roles.items()}
        versions[signature] = Version(oid, name, bare, signature, body, traits)
    return versions
