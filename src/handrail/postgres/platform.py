"""What the migrations expect to be there: Supabase's schemas, and stand-ins for extensions that are not installed."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files

from handrail.postgres.scripts import Script, Statement, parse_script

# Even where these are installed, they would reach the network or need the server's own settings.
_NEVER_REAL = ("http", "pg_net", "pg_cron", "supabase_vault", "pgsodium", "pg_graphql")
_IN_EVERY_PROJECT = ("pgcrypto", "uuid-ossp")
# A project may have switched these on in the dashboard, so that only a use tells.
_USES = {
    "supabase_vault": r"\bvault\.",
    "pg_net": r"\bnet\._?http",
    "pg_cron": r"\bcron\.",
    "http": r"\bextensions\.http",
    "vector": r"\bvector\s*\(\d+\)",
    "moddatetime": r"\bmoddatetime\s*\(",
}
_SCHEMAS = ("supabase_functions", "supabase_migrations", "graphql", "graphql_public", "pgsodium")
_PLATFORM = rf"auth|storage|realtime|vault|net|cron|extensions|pgmq|{'|'.join(_SCHEMAS)}"
_NAME = r'(?:"[^"]+"|[\w$]+)'
_EXTENSION = rf"(?i)\b(create|drop|alter|comment\s+on)\s+extension\s+(?:if\s+(?:not\s+)?exists\s+)?({_NAME})([^;']*)"
_CREATION = r"create\s+(?:or\s+replace\s+)?(?:table|view|function|type|domain)\s+(?:if\s+not\s+exists\s+)?([\w.]+)"
_SPECIAL_INDEX = r"(?is)(create\s+index\b.*?)\busing\s+(?:hnsw|ivfflat|gist|gin\b(?=.*trgm)|pgroonga)\b.*"
_NOTHING = "reset handrail.nothing"  # valid by itself, in a DO block and in EXECUTE
DEFAULT_GRANTS = "".join(
    f"alter default privileges in schema public grant all on {kind} to anon, authenticated, service_role;"
    for kind in ("tables", "functions", "sequences")
)


class Platform:
    def __init__(self, migrations: Sequence[Script], preset: str | None, available: set[str], version: int) -> None:
        self._preset, self._version = preset, version
        statements = [each.text for script in migrations for each in script.statements]
        self._text = "\n".join(statements).lower().replace('"', "")
        self._theirs = set(re.findall(_CREATION, self._text))  # a project may bring stand-ins of its own
        asked = dict(each for text in statements for each in _extensions_in(text))
        used = [name for name, use in _USES.items() if re.search(use, self._text)]
        given = [*_IN_EVERY_PROJECT, *(name for name in used if name not in asked)] if preset else []
        self._schemas = asked | dict.fromkeys(given, "extensions")
        real = available - set(_NEVER_REAL)
        self._given = [name for name in given if name in real]
        self._missing = [name for name in self._schemas if name not in real and (preset or _stand_in(name))]

    def notes(self) -> Iterator[str]:
        if names := [name for name in self._missing if _stand_in(name)]:
            yield f"stand-ins take the place of these extensions: {', '.join(names)}"
        if names := self._left_out():
            yield f"these extensions are not installed, and were left out: {', '.join(names)}"

    def script(self) -> Script:
        """To run before the first migration."""
        statements = _statements(_stand_in(self._preset)) if self._preset else []
        if self._preset:
            statements += (f"create schema {name}" for name in _SCHEMAS if name in self._text)
            statements += self._wanted(_statements(_stand_in(f"{self._preset}-extras")))
        statements += (f'create extension "{name}" schema extensions' for name in self._given)
        for name in (each for each in self._missing if _stand_in(each)):
            text, schema = _stand_in(name), self._schemas[name]
            types = "".join(re.findall(r"-- types: (.*)", text)).split()
            text = "".join(_stand_in("text-type").replace("@type@", each) for each in types) + text
            if "@schema@" in text and schema != "pg_catalog":
                statements.append(f"create schema if not exists {schema}")
            made = _statements(text.replace("@schema@", schema))
            statements += made if self._theirs.isdisjoint(re.findall(_CREATION, "\n".join(made))) else []
        return Script("handrail's preset", tuple(Statement(text, 1) for text in statements))

    def adapted(self, script: Script) -> Script:
        texts = ((each, self._adapted(each.text)) for each in script.statements)
        return Script(script.name, tuple(Statement(text, each.line, each.data) for each, text in texts))

    def lacks(self, error: str) -> str:
        """Why an error may be none of the project's doing. Empty if it is."""
        is_platforms = re.search(rf'^(?:schema "|relation "|type "|function )(?:{_PLATFORM})[".]', error)
        if self._preset and is_platforms and "does not exist" in error:
            return (
                "That is missing from handrail's preset, and may be no defect: a first migration can stand in for it."
            )
        names = [name for name in self._missing if name not in _IN_EVERY_PROJECT]
        if names and re.search(r"^(?:function|type|operator|access method)\b.*does not exist", error):
            return f"It may belong to {' or '.join(names)}, which this server lacks."
        return ""

    def _left_out(self) -> list[str]:
        return [name for name in self._missing if not _stand_in(name)]

    def _wanted(self, statements: list[str]) -> list[str]:
        """Those whose object the migrations or a later one of them names."""
        wanted: list[str] = []
        for text in reversed(statements):
            name = re.findall(_CREATION, text)[0]
            if name not in self._theirs and any(name in each for each in (self._text, *wanted)):
                wanted.insert(0, text)
        return wanted

    def _adapted(self, text: str) -> str:
        def extension(match: re.Match[str]) -> str:
            return _NOTHING if _unquoted(match[2]) in (*self._missing, *self._given) else match[0]

        start = text[:20].lower()
        if whole := re.match(_EXTENSION, text):
            return text if extension(whole) == whole[0] else _NOTHING
        if start.startswith("do"):
            return re.sub(_EXTENSION, extension, text)
        if start.startswith("create index") and {"vector", "postgis", "pg_trgm", "pgroonga"} & set(self._missing):
            return re.sub(_SPECIAL_INDEX, r"\1 ((1))", text)
        if start.startswith("create schema") and (self._preset or self._missing):
            return re.sub(rf"(?i)\Acreate\s+schema\s+({_NAME})\s*\Z", r"create schema if not exists \1", text)
        if self._preset and re.match(r'(?i)alter\s+table\s+"?(?:auth|storage)\b', text):
            return re.sub(r"(?i)\badd\s+column\s+(?!if\b)", "add column if not exists ", text)
        if self._version < 170000 and start.startswith(("grant", "revoke", "alter default", "set transaction_")):
            return _without_version_17(text)
        return text


def _without_version_17(text: str) -> str:
    """Dumps of a newer server have these."""
    if re.match(r"(?i)set transaction_timeout|(?:grant|revoke)\s+maintain\s+on\b", text):
        return _NOTHING
    return re.sub(r"(?i),\s*maintain\b(?=\s*,|\s+on\b)|\bmaintain\s*,", "", text)


def _extensions_in(text: str) -> Iterator[tuple[str, str]]:
    """Each that the statement creates, with its schema."""
    for verb, name, rest in re.findall(_EXTENSION, text) if re.match(r"(?i)do\b|create\s+extension", text) else ():
        if verb.lower() == "create":
            yield _unquoted(name), next(iter(re.findall(rf"(?i)\bschema\s+({_NAME})", rest)), "public")


def _unquoted(name: str) -> str:
    return name[1:-1] if name.startswith('"') else name.lower()


def _stand_in(name: str) -> str:
    found = [each for each in files(__package__).joinpath("standins").iterdir() if each.name == f"{name}.sql"]
    return found[0].read_text("utf-8") if found else ""


def _statements(text: str) -> list[str]:
    return [each.text for each in parse_script("", text).statements]
