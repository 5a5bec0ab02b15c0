"""File locks, which the system frees when their holder dies."""

import os
import time
from errno import EBUSY

from changeover.fastpath.files import is_held as is_held
from changeover.fastpath.files import open_private, take_lock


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
                return take_lock(self._descriptor)
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    raise LockBusyError(EBUSY, "Another Changeover process is writing", self._path) from None
                time.sleep(0.002)

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)
