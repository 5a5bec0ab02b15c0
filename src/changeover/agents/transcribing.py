"""Vendors' values as events need them."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime

from changeover.events import Todo, Todos, TurnEnd

ANSWERED = TurnEnd("answered")
# Readers gather this many events before they yield, since resuming one for each costs as much as reading it.
BATCH_EVENTS = 16


def epoch_seconds(timestamp: str | None) -> float | None:
    try:
        moment = datetime.fromisoformat(timestamp or "")
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def todo_list(items: Iterable[tuple[str, str]]) -> Todos:
    """From pairs of text and status. An unknown status is open, so that the item is not lost."""
    return Todos(
        tuple(
            Todo(
                text,
                "completed"
                if status == "completed"
                else "in_progress"
                if status == "in_progress"
                else "pending",
            )
            for text, status in items
            if text and status not in ("deleted", "cancelled")
        )
    )


def may_disclose(command_or_path: str) -> bool:
    text = command_or_path
    return ("env" in text and "venv" not in text) or "secret" in text or "credential" in text


def resolve(path: str, folder: str | None) -> str:
    """Join by the rules of the system that wrote the transcript, which may not be this one."""
    if not folder or path.startswith(("/", "\\")) or path[1:2] == ":":
        return path
    if folder.startswith("/"):
        return os.path.normpath(f"{folder}/{path}").replace(os.sep, "/")
    import ntpath

    return ntpath.normpath(ntpath.join(folder, path))
