"""Load the hook's modules from one file of bytecode. Finding and opening seventy would take a sixth of its time.

The file is a cache like the others in `__pycache__`. A module whose source has changed is imported in the usual way.
"""

from __future__ import annotations

import marshal
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

_FILE = f"{os.path.dirname(__file__)}/__pycache__/hook.{sys.implementation.cache_tag}.bundle"


class Bundle:
    """A finder and loader. The file has the length of its index, the index, and then each module's code."""

    def __init__(self) -> None:
        self._missed: list[str] = []
        self._index: dict[str, tuple[str, object, int, int]] = {}  # each source's path and stamp, and its code's span
        try:
            self._file = os.open(_FILE, os.O_RDONLY)
            self._start = 4 + int.from_bytes(os.read(self._file, 4))
            place, index, size = marshal.loads(os.read(self._file, min(self._start - 4, 1 << 20)))
        except (OSError, EOFError, TypeError, ValueError):
            return
        # A copy of the package has sources of its own, and a copy that was cut off has only some of the code.
        if place == _FILE and os.fstat(self._file).st_size == self._start + size:
            self._index = index

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("handrail."):
            return None
        source, stamp, _, _ = self._index.get(name, ("", (), 0, 0))
        if stamp != _stamp(source):
            self._missed.append(name)
            return None
        spec = ModuleSpec(name, self, origin=source)  # type: ignore[arg-type]
        spec.has_location, spec.cached = True, _FILE
        if source.endswith("/__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(source)]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _, _, offset, size = self._index[module.__name__]
        exec(marshal.loads(os.pread(self._file, size, self._start + offset)), vars(module))

    def save(self) -> None:
        """With the modules that had to be found."""
        if not self._missed or sys.dont_write_bytecode or not os.access(os.path.dirname(_FILE), os.W_OK):
            return
        from handrail.repo.files import write_atomically

        sources = {name: entry[0] for name, entry in self._index.items() if os.path.exists(entry[0])}
        sources |= {name: sys.modules[name].__file__ or "" for name in self._missed if name in sys.modules}
        data, index = bytearray(), {}
        try:
            for name, source in sources.items():
                stamp, code = _stamp(source), marshal.dumps(SourceFileLoader(name, source).get_code(name))
                index[name] = source, stamp, len(data), len(code)
                data += code
            head = marshal.dumps((_FILE, index, len(data)))
            write_atomically(_FILE, len(head).to_bytes(4) + head + data)
        except (OSError, ImportError, SyntaxError):
            pass  # the next hook is only slower for it


def _stamp(source: str) -> tuple[int, int] | None:
    try:
        status = os.stat(source)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
