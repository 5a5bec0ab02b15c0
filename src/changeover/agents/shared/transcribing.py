"""Vendors' values as events need them."""

import os
from collections.abc import Iterable
from typing import Literal

from changeover.events import Todo, Todos, TurnEnd

ANSWERED = TurnEnd("answered")
# Readers gather this many events before they yield, since resuming one for each costs as much as reading it.
BATCH_EVENTS = 64

_STATUSES: dict[str, Literal["in_progress", "completed"]] = {
    "in_progress": "in_progress",
    "completed": "completed",
}


def todo_list(items: Iterable[tuple[str, str]]) -> Todos:
    """From pairs of text and status. An unknown status is open, so that the item is not lost."""
    wanted = ((text, status) for text, status in items if text and status not in ("deleted", "cancelled"))
    return Todos(tuple(Todo(text, _STATUSES.get(status, "pending")) for text, status in wanted))


def resolve(path: str, folder: str | None) -> str:
    """Join by the rules of the system that wrote the transcript, which may not be this one."""
    if not folder or path.startswith(("/", "\\")) or path[1:2] == ":":
        return path
    if folder.startswith("/"):
        return os.path.normpath(f"{folder}/{path}").replace(os.sep, "/")
    import ntpath

    return ntpath.normpath(ntpath.join(folder, path))
