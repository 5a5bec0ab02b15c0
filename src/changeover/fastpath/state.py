"""What the fast path reads and writes of our state: an account's limits, and a session's memo."""

from __future__ import annotations

import os

from changeover.fastpath import windows
from changeover.fastpath.files import (
    FORMAT_VERSION,
    PENDING_SUFFIX,
    open_private,
    read_bytes,
    take_lock,
    write_atomically,
)
from changeover.fastpath.values import parse_object, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from changeover.fastpath.values import Json

# The change in which the fast path leaves its readings. Its name sorts before that of any other change.
READING_FILE = "0-hooks.json"


class NotCoveredError(Exception):
    """The call is not an everyday one, so the rest of the program must take it."""


def load(path: str) -> Json:
    """Return one of our documents, which is empty if it is missing."""
    data = read_bytes(path)
    document = {"version": FORMAT_VERSION} if data is None else parse_object(data)
    if document is None or document.pop("version", None) != FORMAT_VERSION:
        raise NotCoveredError(f"{path} is damaged, or from another release")
    return document


def save(path: str, document: Json) -> None:
    write_atomically(path, to_json({"version": FORMAT_VERSION, **document}))


def load_memo(path: str) -> Json:
    _check_nothing_waits(path)
    return load(path)


def remember(path: str, memo: Json, changes: Json) -> None:
    """Change some fields of the memo at `path`, which was just read as `memo`."""
    if any(memo.get(field) != value for field, value in changes.items()):
        _under_lock(path, lambda: save(path, load_memo(path) | changes))


class Account:
    """An account's limits file, with the reading that waits beside it and, if given, one more."""

    def __init__(self, path: str, now: float, reading: Json | None = None) -> None:
        _check_nothing_waits(path)
        self._path, self._now, self._reading = path, now, reading
        self._reading_path = os.path.join(path + PENDING_SUFFIX, READING_FILE)
        # The reading is loaded first, so that it is not missed if it is being taken in right now.
        self._waiting = load(self._reading_path).get("reading")
        self._limits = load(path)
        stored = [window for window in self._limits.get("windows", ()) if windows.expires_at(window) > now]
        known = {windows.name(window): window for window in stored}
        for new in (*self._fresh(self._waiting), *self._fresh(reading)):
            old = known.get(windows.name(new))
            if old and new["seen_at"] > old["seen_at"] and windows.is_far_below(new, old):
                raise NotCoveredError("a limit may have been reset early")
            known[windows.name(new)] = windows.followed_by(old, new) if old else new
        self.windows = sorted(known.values(), key=lambda window: window["length_seconds"])

    def outline(self, edges: list[float]) -> list[object]:
        """All that the policy can tell apart: the refusals, and each window's marks and edges reached."""
        reached = [
            [windows.name(window), sum(window["used_percent"] >= edge for edge in edges), window["marks"]]
            for window in self.windows
        ]
        return [reached, self._limits.get("refusals", [])]

    def leave_reading(self, recovered_percent: float) -> None:
        """Put the new reading where every reader of the ledger applies it, joined with the one that waits."""
        reading = self._reading
        if not reading or not (reading["windows"] or reading["replied_at"] or reading["hidden_at"]):
            return
        if self._joined(self._waiting, reading) == self._waiting:
            return

        def write() -> None:
            joined = self._joined(load(self._reading_path).get("reading"), reading)
            change = {"reading": joined, "read_at": self._now, "recovered_percent": recovered_percent}
            save(self._reading_path, change)
            if self._limits:
                os.utime(self._path)  # so that whoever watches the file looks again

        _under_lock(self._path, write)

    def _fresh(self, reading: Json | None) -> list[Json]:
        given, exact_at = reading["windows"] if reading else (), self._limits.get("exact_at", 0)
        if any(window["seen_at"] > self._now + 1 for window in given):
            raise NotCoveredError("the clock has been set back")
        return [window for window in given if windows.is_fresh(window, exact_at, self._now)]

    def _joined(self, old: Json | None, new: Json) -> Json:
        if old is None:
            return new
        kept = {windows.name(window): window for window in self._fresh(old)}
        for window in self._fresh(new):
            earlier = kept.get(windows.name(window))
            if earlier is None or windows.followed_by(earlier, window) is not earlier:
                kept[windows.name(window)] = window
        latest = max(new, old, key=lambda reading: reading["replied_at"] or 0)
        return latest | {
            "source": (new if new["windows"] else old)["source"],
            "windows": list(kept.values()),
            "hidden_at": max(old["hidden_at"], new["hidden_at"]),
        }


def _check_nothing_waits(path: str) -> None:
    folder = path + PENDING_SUFFIX
    names = os.listdir(folder) if os.path.isdir(folder) else ()
    if any(name.endswith(".json") and name != READING_FILE for name in names):
        raise NotCoveredError(f"changes to {path} wait for its lock")


def _under_lock(path: str, action: Callable[[], None]) -> None:
    """Run `action` with the lock on `path`. Raises `OSError` at once if the lock is taken."""
    descriptor = open_private(f"{path}.lock", os.O_RDWR | os.O_CREAT)
    try:
        take_lock(descriptor)
        action()
    finally:
        os.close(descriptor)
