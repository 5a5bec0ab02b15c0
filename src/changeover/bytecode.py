"""Loads the hook path's modules from one cached file.

Finding and opening thirty small files is a tenth of a hook's cost. The file lives beside Python's own
bytecode, and like that is checked against each source's time and size, so it cannot go stale.
"""

from __future__ import annotations

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

_FILE = os.path.join(
    os.path.dirname(__file__), "__pycache__", f"hook-path.{sys.implementation.cache_tag}.bin"
)


class BytecodeCache:
    """A finder for `sys.meta_path`, and the loader of what it finds."""

    def __init__(self) -> None:
        self._already_loaded = set(sys.modules)
        try:
            with open(_FILE, "rb", buffering=0) as file:
                origin, entries = marshal.loads(file.read())
        except (OSError, EOFError, ValueError, TypeError):
            origin, entries = None, {}
        # A copied installation must not run the original's code.
        self._entries: dict[str, tuple[str, tuple[int, int] | None, bytes]] = (
            entries if origin == _FILE else {}
        )

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        entry = self._entries.get(name)
        if entry is None or entry[1] != _stamp(entry[0]):
            return None
        spec: ModuleSpec = type(sys.__spec__)(name, self, origin=entry[0])  # type: ignore[arg-type]
        spec.has_location = True
        if entry[0].endswith("__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(entry[0])]
        return spec

    def create_module(self, _spec: ModuleSpec) -> None:
        """The usual kind."""

    def exec_module(self, module: Any) -> None:
        exec(marshal.loads(self._entries[module.__name__][2]), vars(module))

    def save(self) -> None:
        """Add the modules that this call had to look for, unless it was a rare one that imported the rest."""
        loaded: list[Any] = [
            module for name, module in sys.modules.items() if name not in self._already_loaded
        ]
        missed = [m for m in loaded if m.__name__.startswith("changeover.") and m.__loader__ is not self]
        if not missed or "typing" in sys.modules or not os.access(os.path.dirname(_FILE), os.W_OK):
            return
        from changeover.storage.files import write_atomically

        for module in missed:
            stamp, code = _stamp(module.__file__), module.__loader__.get_code(module.__name__)
            self._entries[module.__name__] = (module.__file__, stamp, marshal.dumps(code))
        write_atomically(_FILE, marshal.dumps((_FILE, self._entries)), mode=0o644)


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
