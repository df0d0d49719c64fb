"""Build output, dependencies and caches: what a command makes again, and so is nobody's work."""

from __future__ import annotations

import os

from handrail.repo.files import expand_home, is_within
from handrail.repo.project import CLUTTER, Project

# Wherever they are.
_DEPENDENCIES = frozenset(
    (
        *CLUTTER,
        *""".cache .tox .nox .eggs .hypothesis .ipynb_checkpoints site-packages bower_components .pnpm-store .next
        .nuxt .svelte-kit .turbo .vite .parcel-cache .angular .astro .docusaurus .expo .nyc_output .dart_tool
        .stack-work .terraform .zig-cache DerivedData CMakeFiles htmlcov .coverage .DS_Store .eslintcache""".split(),
    )
)
_COMPILED = (".pyc", ".pyo", ".egg-info", ".tsbuildinfo")
# Names that sources have too, so they count only where git ignores them.
_OUTPUT = frozenset(
    """build _build .build dist .output target obj bin site _site coverage vendor deps Pods venv .gradle .yarn cache
    zig-out dist-newstyle storybook-static test-results playwright-report coverage.xml lcov.info junit.xml""".split()
)
# Mostly output, and now and then someone's work: saved, but no reason to ask.
_LIKELY_IF_IGNORED = frozenset("out output gen generated public tmp temp .tmp logs log".split())
_LIKELY_IF_UNTRACKED = frozenset("build _build dist target coverage".split())
_OUTPUT_SUFFIXES = tuple(".o .a .so .dylib .dll .exe .class .jar .whl .map .log .pid .tmp .out .prof .cache".split())
_SCRATCH = frozenset("cache caches tmp temp scratch .npm .pub-cache .ccache".split())
_CACHES = (
    "~/.cargo/registry ~/.cargo/git ~/.m2/repository ~/go/pkg ~/.nuget/packages ~/.local/share/pnpm/store"
    " ~/.local/share/virtualenvs /var/cache /var/lib/apt/lists /dev/shm /run /var/run"
)
SYSTEM = tuple("/bin /boot /data /etc /home /lib /media /mnt /opt /root /sbin /srv /usr /var /Users /Volumes".split())


def is_dependency(name: str) -> bool:
    """For a path below a checkout, as are the next two."""
    return any(part in _DEPENDENCIES or part.endswith(_COMPILED) for part in name.split("/"))


def is_ignored_output(name: str) -> bool:
    parts = name.split("/")
    is_output = any(part in _OUTPUT or part.startswith("cmake-build-") for part in parts)
    return is_output or name.endswith(_OUTPUT_SUFFIXES)


def looks_like_output(name: str, *, is_ignored: bool = False) -> bool:
    if is_ignored:
        return not _LIKELY_IF_IGNORED.isdisjoint(name.split("/")[:-1])
    return name.partition("/")[0] in _LIKELY_IF_UNTRACKED or name.endswith((".o", ".class"))


def says_it_is_a_cache(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"))


def is_cache_or_scratch(path: str, project: Project) -> bool:
    """For a path outside the project. The folders that hold the project or the home say nothing about it."""
    home = os.path.realpath(project.home)
    shared = max((os.path.commonpath((path, each)) for each in (project.root, home)), key=len)
    rest = path[len(shared) :]
    if is_dependency(rest) or not _SCRATCH.isdisjoint(rest.lower().split("/")):
        return True
    caches = (expand_home(each, home) for each in _CACHES.split())
    return any(is_within(path, each) and not is_within(shared, each) for each in caches)
