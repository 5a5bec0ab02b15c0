"""File locks, which the system frees when their holder dies. `filelock` is too slow to import in a hook."""

from __future__ import annotations

import os
import sys
import time

from changeover.storage.files import open_private

if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> None:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError as error:  # each C runtime has its own number for "taken"
            raise BlockingIOError from error

else:
    import fcntl

    def _take(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


class Lock:
    """Holds the lock on `path` inside a `with` block, which gets whether it was taken.

    A holder that hangs must not hang an agent too, so the block runs without it after `patience_seconds`.
    """

    def __init__(self, path: str, patience_seconds: float = 2.0) -> None:
        self._path = f"{path}.lock"
        self._patience_seconds = patience_seconds

    def __enter__(self) -> bool:
        self._descriptor = open_private(self._path, os.O_RDWR | os.O_CREAT)
        deadline = time.monotonic() + self._patience_seconds
        while True:
            try:
                _take(self._descriptor)
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.002)
            else:
                return True

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)


def is_held(path: str) -> bool:
    """Whether a living process holds the lock on `path`. Needs no write access."""
    try:
        descriptor = os.open(f"{path}.lock", os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return False
    try:
        # Another process asking the same question holds the lock for an instant, so ask twice.
        for pause_seconds in (0, 0.002):
            time.sleep(pause_seconds)
            try:
                _take(descriptor)
            except (BlockingIOError, PermissionError):
                continue
            return False
        return True
    finally:
        os.close(descriptor)
