"""File locks, which the system frees when their holder dies. `filelock` is too slow to import in a hook."""

from __future__ import annotations

import os
import sys
import time

from changeover.system.files import open_private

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


class LockBusyError(TimeoutError):
    """Another process kept a lock for too long. It is an `OSError`, like any other write that failed."""


class Lock:
    """Holds the lock on `path` inside a `with` block, which never runs without it.

    A holder that hangs must not hang an agent too, so `LockBusyError` is raised after `patience_seconds`.
    """

    def __init__(self, path: str, patience_seconds: float = 2.0) -> None:
        self._path = path
        self._patience_seconds = patience_seconds

    def __enter__(self) -> None:
        self._descriptor = open_private(f"{self._path}.lock", os.O_RDWR | os.O_CREAT)
        try:
            self._wait_for_turn()
        except BaseException:
            os.close(self._descriptor)
            raise

    def _wait_for_turn(self) -> None:
        deadline = time.monotonic() + self._patience_seconds
        while True:
            try:
                return _take(self._descriptor)
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    from errno import EBUSY

                    raise LockBusyError(EBUSY, "Another Changeover process is writing", self._path) from None
                time.sleep(0.002)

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
