"""The last release, in a virtual environment that can be upgraded to this checkout in place."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

RELEASE = "3e4eb05"
CHECKOUT = Path(__file__).resolve().parents[2]


def unpack(folder):
    """The release's `src`, out of git's history."""
    argv, env = ("git", "archive", RELEASE, "src"), {"PATH": os.environ["PATH"]}
    archive = subprocess.run(argv, cwd=CHECKOUT, env=env, capture_output=True)
    if archive.returncode:
        pytest.skip(f"git does not have the commit {RELEASE}: {archive.stderr.decode().strip()}")
    subprocess.run(("tar", "-x"), cwd=folder, input=archive.stdout, check=True)
    return folder / "src"


def install(repo, source):
    """From now on the repository's commands, and the hooks that they install, run this source."""
    folder = repo.root.with_name("an env")
    venv.create(folder, symlinks=True)
    repo.python = str(folder / "bin/python")
    repo.write(folder / "bin/handrail", f'#!/bin/sh\nexec "{repo.python}" -I -m handrail "$@"\n').chmod(0o755)
    repo.env["PATH"] = f"{folder / 'bin'}:{repo.env['PATH']}"
    _point_at(repo, source)


def upgrade(repo):
    """As pip does it: the same interpreter gets other code, and nothing else changes."""
    _point_at(repo, CHECKOUT / "src")


def _point_at(repo, source):
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": Path(repo.python).parents[1]}))
    dependencies = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    repo.write(packages / "handrail.pth", "".join(f"{path}\n" for path in (source, *dependencies)))
    found = repo.run(repo.python, "-I", "-c", "import handrail; print(handrail.__file__)")
    assert found.stdout == f"{source / 'handrail/__init__.py'}\n", found.stderr
