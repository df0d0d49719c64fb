"""Keep a check that nobody wrote for the purpose away from real databases and services."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from handrail.gates.layout import is_test
from handrail.gates.mixed import without
from handrail.gates.tree import Tree, selects
from handrail.model.settings import WorkspaceSettings
from handrail.text.credentials import find_secrets
from handrail.text.env_files import is_env_file

HOW_TO_LET_IN = 'let them in under [workspace], as with `copy = [".env"]` and `env = ["DATABASE_URL"]`'

_SECRET_NAME = re.compile(
    r"TOKEN(?!IZ)|SECRET|PASSW|CREDENTIAL|APIKEY|DATABASE|CONNECTION_?STRING|KUBECONFIG|^PG[A-Z]"
    r"|(^|_)(KEY|PASS|PWD(?<=_PWD)|AUTH|DSN|DB|URL|URI|PAT)(_|$)"
    r"|(^|_)(AWS|AZURE|GCP|GCLOUD|POSTGRES|POSTGRESQL|MYSQL|MARIADB|REDIS|MONGO|MONGODB|SUPABASE|STRIPE|SMTP)_"
)
# How tools find their packages, and git its settings.
_NEEDED_NAME = re.compile(r"^GIT_CONFIG_|INDEX_URL$|REGISTRY|_MIRROR")
_LOGIN = re.compile(r"://[^/\s:@]*:[^/\s@]+@|^(postgres(ql)?|mysql|mongodb|rediss?|amqps?|jdbc)[+:]")


def without_env_files(tree: Tree) -> Tree:
    """Ignored ones are in no tree to begin with."""
    wanted = tree.context.policy.workspace.copy_
    found = (path for path in tree.entries if is_env_file(path) and not is_test(path))
    return without(tree, [path for path in found if not selects(wanted, path)])


def without_secrets(variables: Mapping[str, str], settings: WorkspaceSettings) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if any(fnmatchcase(name, wanted) for wanted in settings.env) or not _looks_secret(name.upper(), value)
    }


def _looks_secret(name: str, value: str) -> bool:
    is_named = _SECRET_NAME.search(name) and not _NEEDED_NAME.search(name)
    return bool(is_named or _LOGIN.search(value) or find_secrets(value))
