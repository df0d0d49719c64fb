"""Where secrets are kept, and the named values in each place."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from itertools import pairwise

from handrail.model.context import Context
from handrail.model.record import Record
from handrail.repo.files import read_json, read_text
from handrail.text.env_files import is_env_name, settings_in

ENVIRONMENT = "the environment"

_IN_HOME = """
    .aws/credentials .aws/config .azure/service_principal_entries.json .cargo/credentials .cargo/credentials.toml
    .claude/.credentials.json .codex/auth.json .config/gcloud/application_default_credentials.json .config/gh/hosts.yml
    .config/glab-cli/config.yml .config/rclone/rclone.conf .docker/config.json .env .gem/credentials .gemini/.env
    .gemini/oauth_creds.json .git-credentials .gradle/gradle.properties .kube/config .my.cnf .netrc .npmrc .pgpass
    .pypirc .s3cfg .terraform.d/credentials.tfrc.json .vault-token .yarnrc.yml
"""
_IN_PROJECT = (".npmrc", ".yarnrc.yml", ".pypirc", ".mcp.json", "terraform.tfvars")
_KEY_ENDINGS = (".pem", ".key", ".p8", "_rsa", "_ecdsa", "_ed25519")
_MAX_BYTES = 200_000


class Value(Record):
    name: str
    text: str
    source: str  # a file, or the environment

    def __repr__(self) -> str:
        return self.name


def usual_files(context: Context) -> list[str]:
    """Found without a walk: the env files in other folders are those that the watch has seen."""
    project, env = context.project, context.env
    folders = (folder for folder in dict.fromkeys((context.top, project.root, env.cwd)) if os.access(folder, os.R_OK))
    nearby = (f"{folder}/{name}" for folder in folders if os.path.isdir(folder) for name in sorted(os.listdir(folder)))
    watched = read_json(f"{project.state_dir}/{project.watch_stem(context.top)}.manifest.json").get("files")
    paths = (*nearby, *(watched if isinstance(watched, dict) else ()))
    return [*filter(_is_settings, paths), *(f"{env.home}/{name}" for name in _IN_HOME.split())]


def may_keep_secrets(path: str) -> bool:
    return _is_settings(path) or "/.ssh/" in path or path.endswith(_KEY_ENDINGS)


def _is_settings(path: str) -> bool:
    return is_env_name(path) or os.path.basename(path) in _IN_PROJECT


def values_in(path: str) -> list[Value]:
    text = (read_text(path) or "").removeprefix("\ufeff") if os.path.getsize(path) <= _MAX_BYTES else ""
    return [Value(name, value, path) for name, value in _pairs(os.path.basename(path), text)]


def _pairs(file: str, text: str) -> Iterable[tuple[str, str]]:
    words = text.split()
    if file.endswith(".json"):
        return _json_pairs(text)
    if file == ".netrc":
        return (pair for pair in pairwise(words) if pair[0] == "password")
    if file == ".pgpass":
        return (("password", line.split(":", 4)[-1]) for line in text.splitlines() if line.count(":") > 3)
    if file in (".git-credentials", ".vault-token"):
        return (("token", word) for word in words)
    is_key = text.lstrip().startswith("-----BEGIN")
    return (*(() if is_key else settings_in(text)), *_key_lines(text))


def _json_pairs(text: str) -> list[tuple[str, str]]:
    pairs: list[tuple[str, object]] = []
    try:
        json.loads(text, object_pairs_hook=pairs.extend)
    except (ValueError, RecursionError):
        return list(settings_in(text.replace('",', '"')))
    return [(name, value) for name, value in pairs if isinstance(value, str)]


def _key_lines(text: str) -> Iterator[tuple[str, str]]:
    """Each by itself, since `tail`, `grep` and `cat -n` leave nothing that looks like a key."""
    for body in text.split("PRIVATE KEY-----")[1::2]:
        yield from (("private-key", line) for line in body.replace("\\n", " ").split() if len(line) >= 20)
