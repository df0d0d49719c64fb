"""Makes any Python import a project from its copy, though an editable install names the original.

A workspace puts this folder on PYTHONPATH. It runs in the user's interpreter, which may be an old one.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

_COPY, *_ORIGINALS = os.environ.get("HANDRAIL_WORKSPACE", "").split(os.pathsep)


def _in_copy(path: str) -> str:
    real = os.path.join(os.path.realpath(path), "")
    is_installed = "/site-packages/" in real or real.startswith(os.path.join(os.path.realpath(sys.base_prefix), "lib"))
    if path and not is_installed and not real.startswith(_COPY + "/"):
        for original in _ORIGINALS:
            if real.startswith(original + "/"):
                return os.path.normpath(_COPY + real[len(original) :])
    return path


class _Redirect:
    """Some editable installs add a finder of their own instead of a folder."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if not isinstance(finder, _Redirect))
        specs = (finder.find_spec(name, None) for finder in others if hasattr(finder, "find_spec"))
        spec = None if path else next(filter(None, specs), None)
        if not (spec and spec.origin and spec.has_location) or _in_copy(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(_in_copy(spec.origin)):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec_from_file_location(name, _in_copy(spec.origin))


if _ORIGINALS:
    _HERE = os.path.dirname(__file__)
    sys.path[:] = [_in_copy(entry) for entry in sys.path if entry != _HERE]
    sys.meta_path.insert(0, _Redirect())
    _hidden = PathFinder.find_spec("sitecustomize")  # the one that this file hides
    if _hidden and _hidden.loader:
        _hidden.loader.exec_module(module_from_spec(_hidden))
