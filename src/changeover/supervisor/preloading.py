"""Keeps a run working when the package is upgraded under it."""

import importlib
import pkgutil
from collections.abc import Iterable

import changeover
from changeover.state.faults import log_fault

# Skipped: what a supervisor never calls, modules that run as programs, and those of one operating system.
_NEVER_NEEDED = {"__main__", "cli", "demo", "install", "views", "posix", "windows"}
_NEVER_NEEDED |= {"pseudo_terminal", "reaper", "session_leader", "semantic"}


def load_all_code() -> None:
    """Import now all that a later switch may need. By then the files may be gone, or another release's."""
    _load(changeover.__path__, changeover.__name__)


def _load(folders: Iterable[str], package: str) -> None:
    for _, name, is_package in pkgutil.iter_modules(folders):
        if name in _NEVER_NEEDED:
            continue
        try:
            module = importlib.import_module(f"{package}.{name}")
        except Exception as error:  # the agent is running, and may never need it
            log_fault("loading", error)
        else:
            if is_package:
                _load(module.__path__, module.__name__)
