"""The settings that a project's own files imply, for what `[postgres]` leaves out."""

import re
import tomllib
from collections import Counter
from pathlib import Path

from handrail.model.settings import Postgres
from handrail.model.verdicts import UserError
from handrail.policy.schema import model_of, to_table
from handrail.postgres.scripts import find_files
from handrail.repo.files import read_text

_FOLDERS = (
    *("supabase/migrations", "db/migrations", "database/migrations", "migrations", "prisma/migrations", "drizzle"),
    *("sql/migrations", "src/main/resources/db/migration", "db/migrate", "supabase/schemas"),
)
_ELSEWHERE = ("node_modules", "examples", "example", "templates", "test", "tests", "vendor")
_USES_SUPABASE = r"(?i)\bauth\"?\.\"?(?:uid|jwt|users)\b|\bto\s+\"?authenticated\b"
_BRINGS_ITS_OWN = r"(?i)create\s+(?:role\s+\"?authenticated|schema\s+(?:if\s+not\s+exists\s+)?\"?auth)\b"


def find_migrations(top: Path) -> str | None:
    """The first usual folder that holds SQL, at the root or in a package of a monorepo."""
    patterns = (f"{above}{folder}" for above in ("", "*/", "*/*/") for folder in _FOLDERS)
    found = (
        path.relative_to(top)
        for each in sorted(patterns, key=lambda each: "supabase/m" not in each)
        for path in sorted(top.glob(each))
    )
    usable = (path for path in found if not any(part in _ELSEWHERE or part.startswith(".") for part in path.parts))
    return next((str(path) for path in usable if any((top / path).rglob("*.sql"))), None)


def completed(settings: Postgres | None, top: Path) -> Postgres:
    """Raises UserError."""
    settings = settings or _table({})
    if not settings.migrations:
        settings = _discovered(settings, top)
    if settings.preset and settings.default_grants is None:
        folder = find_files(top, settings.migrations, "migrations")[-1].parent
        texts = (read_text(f"{each}/config.toml") for each in (folder.parent, top / "supabase"))
        return settings.replace(default_grants=_auto_exposes(next(filter(None, texts), "")))
    return settings


def has_policies(top: Path, folder: str) -> bool:
    return "supabase" in Path(folder).parts or bool(re.search(r"(?i)\bcreate\s+policy\b", _sql_in(top, folder)))


def _sql_in(top: Path, folder: str) -> str:
    return "\n".join(read_text(str(path)) or "" for path in find_files(top, [folder], "migrations"))


def _discovered(settings: Postgres, top: Path) -> Postgres:
    if not (folder := find_migrations(top)):
        raise UserError(
            f"no SQL migrations were found in {', '.join(_FOLDERS[:4])} or the like. "
            'Name them in handrail.toml: [postgres] with migrations = ["path/*.sql"].'
        )
    text, defaults = _sql_in(top, folder), _table({})
    if "supabase" in Path(folder).parts or (re.search(_USES_SUPABASE, text) and not re.search(_BRINGS_ITS_OWN, text)):
        roles = [str(each.relative_to(top)) for each in (top / folder).parent.glob("roles.sql")]
        return settings.replace(migrations=(*roles, folder), preset="supabase")
    settings = settings.replace(migrations=(folder,))
    if settings.roles == defaults.roles and (roles := _client_roles(text)):
        settings = settings.replace(roles=tuple(roles))
    names = Counter(re.findall(r"(?i)current_setting\(\s*'((?!request\.jwt)\w+\.[\w.]*(?:user|uid)\w*)'", text))
    if settings.identity == defaults.identity and names:
        settings = settings.replace(identity=_table({"identity": names.most_common(1)[0][0]}).identity)
    return settings


def _client_roles(text: str) -> list[str]:
    made = re.findall(r"(?i)create\s+(?:role|user)\s+(\w+)([^;]*)", text)
    plain = [name.lower() for name, rest in made if not re.search(r"(?i)\b(?:superuser|bypassrls)\b", rest)]
    clients = [name for name in plain if not re.search("admin|service|owner|migrat|authenticator", name)]
    return [name for name in dict.fromkeys(clients) if re.search(rf"(?i)\b(?:grant|policy)\b[^;]*\b{name}\b", text)]


def _auto_exposes(config: str) -> bool | None:
    try:
        value = tomllib.loads(config.removeprefix("\ufeff")).get("api", {}).get("auto_expose_new_tables")
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"supabase/config.toml is not valid TOML: {error}.") from None
    return value if isinstance(value, bool) else None


def _table(written: dict[str, str]) -> Postgres:
    return to_table(Postgres, model_of(Postgres).model_validate(written))
