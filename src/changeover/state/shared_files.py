"""A document that many processes change at once, without any of them hanging or losing a change.

A change is a value. A process that gets the lock applies it to the document. One that does not leaves it in
a folder beside the document. Readers apply what waits there, and the next holder of the lock takes it in.
The fast path leaves its readings in that folder too, because it cannot afford to apply them.
"""

import os
import time
from contextlib import suppress
from typing import Protocol, TypeVar

import msgspec
from msgspec import Struct

from changeover.fastpath.state import READING_FILE
from changeover.system import files
from changeover.system.locks import Lock, LockBusyError

Value = TypeVar("Value", bound=Struct)


class Change(Protocol[Value]):
    """Applying it twice must be the same as applying it once: a reader can meet it in both places."""

    def applied_to(self, value: Value, /) -> Value: ...


_PATIENCE_SECONDS = 1.0


def load_shared(path: str, kind: type[Value], change_kind: type[Change[Value]]) -> Value:
    """The document with every change made to it. One that cannot be read is empty; a write reports why."""
    try:
        return _load(path, kind, change_kind, _waiting(path))
    except OSError:
        return kind()


def change_shared(path: str, kind: type[Value], change: Change[Value]) -> tuple[Value, Value]:
    """Make `change`, and return the document as it was before and as it is after."""
    before = load_shared(path, kind, type(change))
    if change.applied_to(before) == before:
        return before, before
    try:
        # Any change that waits, other than the fast path's, shows that someone has already waited in vain.
        is_stuck = any(os.path.basename(file) != READING_FILE for file in _waiting(path))
        with Lock(path, 0 if is_stuck else _PATIENCE_SECONDS):
            before = _rewrite(path, kind, type(change), change)
    except LockBusyError:
        name = f"{time.time_ns():020}-{os.urandom(4).hex()}.json"
        files.save_document(os.path.join(path + files.PENDING_SUFFIX, name), msgspec.to_builtins(change))
    return before, change.applied_to(before)


def take_in(path: str, kind: type[Value], change_kind: type[Change[Value]]) -> None:
    """Write the changes that wait into the document, unless its lock is busy."""
    if _waiting(path):
        with suppress(LockBusyError), Lock(path, 0):
            _rewrite(path, kind, change_kind, None)


def _rewrite(
    path: str, kind: type[Value], change_kind: type[Change[Value]], change: Change[Value] | None
) -> Value:
    """Save the document with the changes that wait and then `change`. Return it as it was before `change`."""
    waiting = _waiting(path)
    before = _load(path, kind, change_kind, waiting)
    files.save_document(path, change.applied_to(before) if change else before)
    for taken_in in waiting:
        files.remove(taken_in)
    return before


def _waiting(path: str) -> list[str]:
    """The files of the changes that wait for the lock, oldest first."""
    folder = path + files.PENDING_SUFFIX
    return [os.path.join(folder, name) for name in files.list_folder(folder)]


def _load(path: str, kind: type[Value], change_kind: type[Change[Value]], waiting: list[str]) -> Value:
    # The changes are read first, so that one which is being taken in right now is not missed.
    changes = [files.load_value(file, change_kind) for file in waiting]
    value = files.load_value(path, kind) or kind()
    for change in filter(None, changes):
        value = change.applied_to(value)
    return value
