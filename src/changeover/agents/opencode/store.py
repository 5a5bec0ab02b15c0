"""The two places that a session can be in: the database, or an export."""

import os
from collections.abc import Iterator
from typing import Protocol

from changeover.agents.opencode import database, export
from changeover.core.tasks import Session
from changeover.system.stored import Json


class Store(Protocol):
    def details(self, session: Session) -> Json: ...

    def headers(self, session: Session, *, newest_first: bool) -> Iterator[Json]: ...

    def messages(self, session: Session) -> Iterator[tuple[Json, list[Json]]]: ...


def store_of(session: Session) -> Store:
    return database if is_database(session.path) else export


def is_database(path: str) -> bool:
    """Judge by the name alone. To open and close the file would drop the locks that SQLite holds on it."""
    return path.lower().endswith((".db", ".sqlite", ".sqlite3")) or os.path.exists(f"{path}-wal")
