"""Load tree-sitter-bash quickly."""

from __future__ import annotations

import os
import sys
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from tree_sitter import Parser


@cache
def bash_parser() -> Parser:
    core = _binary_module("tree_sitter")
    parser: Parser = core.Parser(core.Language(_binary_module("tree_sitter_bash").language()))
    return parser


def _binary_module(package: str) -> ModuleType:
    """Skips the package's `__init__`: those two import enough to double the time of a hook."""
    name = f"{package}._binding"
    if name in sys.modules:
        return sys.modules[name]
    found = PathFinder.find_spec(package)
    folders = (found and found.submodule_search_locations) or ()
    for path in (os.path.join(folder, f"_binding{suffix}") for folder in folders for suffix in EXTENSION_SUFFIXES):
        if os.path.exists(path):
            loader = ExtensionFileLoader(name, path)
            module = loader.create_module(ModuleSpec(name, loader, origin=path))
            loader.exec_module(module)
            return sys.modules.setdefault(name, module)
    raise ModuleNotFoundError(f"No module named {name!r}")
