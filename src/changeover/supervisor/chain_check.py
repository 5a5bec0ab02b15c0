"""Finds out whether the chain's other models could start here, before the work depends on them."""

import threading
from collections.abc import Callable, Sequence

from changeover.agents.engine.readiness import Hindrance
from changeover.state.faults import log_fault


class ChainCheck:
    """Asks in the background at the start of a run, so that neither the start nor a switch waits for it."""

    def __init__(self, find: Callable[[str, str], Sequence[Hindrance]]) -> None:
        """`find` returns what would hinder a model, given its name and the folder. It may be slow."""
        self._find = find
        self._found: dict[tuple[str, str], Sequence[Hindrance]] = {}
        self._locks: dict[str, threading.Lock] = {}

    def begin(self, names: Sequence[str], folder: str) -> None:
        for name in names:
            threading.Thread(target=self.hindrances, args=(name, folder), daemon=True).start()

    def hindrances(self, name: str, folder: str) -> Sequence[Hindrance]:
        """A model that had none is not asked again. One that had is, since the user may have seen to it."""
        with self._locks.setdefault(name, threading.Lock()):
            earlier = self._found.get((name, folder))
            if earlier is None or any(hindrance.is_sure for hindrance in earlier):
                try:
                    found = self._find(name, folder)
                except Exception as error:  # What is unknown is no reason to pass a model over.
                    log_fault(f"checking {name}", error)
                    found = ()
                self._found[name, folder] = found
            return self._found[name, folder]

    def found(self) -> dict[str, Sequence[Hindrance]]:
        """What has been found so far, by model. It never waits."""
        return {name: hindrances for (name, _), hindrances in self._found.copy().items()}
