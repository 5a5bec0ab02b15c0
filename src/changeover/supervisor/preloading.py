"""Keeps a run working when the package is upgraded under it."""

import importlib
import pkgutil
import time
from collections.abc import Iterable, Iterator

import changeover
from changeover.state.faults import log_fault

# Skipped: what a supervisor never calls, modules that run as programs, and those of one operating system.
_NEVER_NEEDED = {"__main__", "cli", "demo", "install", "views", "posix", "windows"}
_NEVER_NEEDED |= {"pseudo_terminal", "reaper", "session_leader", "semantic"}


class Preloader:
    """Imports all that a later switch may need, because by then the files may be gone, or another release's.

    It works only in the pauses between polls, so that neither a poll nor the run's exit waits for it.
    """

    def __init__(self) -> None:
        self._imports = _import_each(changeover.__path__, changeover.__name__)

    def spend(self, seconds: float) -> float:
        """Import modules for up to that long. Returns the seconds that are left over."""
        deadline = time.monotonic() + seconds
        for _ in self._imports:
            if time.monotonic() >= deadline:
                break
        return max(0, deadline - time.monotonic())


def _import_each(folders: Iterable[str], package: str) -> Iterator[None]:
    """Import the package's modules, and yield after each."""
    for _, name, is_package in pkgutil.iter_modules(folders):
        if name in _NEVER_NEEDED:
            continue
        try:
            module = importlib.import_module(f"{package}.{name}")
        except Exception as error:  # the agent is running, and may never need it
            log_fault("loading", error)
            continue
        yield
        if is_package:
            yield from _import_each(module.__path__, module.__name__)
