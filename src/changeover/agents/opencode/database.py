"""Reads OpenCode's SQLite database, which OpenCode may be writing at the same time.

The database also holds logins, so our connection is allowed to read only the three tables of sessions.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from changeover.core.errors import UserError
from changeover.core.tasks import Session
from changeover.fastpath.values import object_at, parse_object, text
from changeover.system.stored import Json

_TABLES = ("session", "message", "part")
_BUSY_SECONDS = 2
_MESSAGES = """
    SELECT id, data FROM message WHERE session_id = ?1
    AND time_created < coalesce((SELECT time_created FROM message WHERE id = ?2), 1e18)
    ORDER BY time_created {0}, id {0}"""
_LAST_MESSAGE = "SELECT id FROM message WHERE session_id = ?1 ORDER BY time_created DESC, id DESC LIMIT 1"


def path_in(home: str) -> str:
    return os.path.join(home, os.environ.get("OPENCODE_DB") or "opencode.db")


def sessions(path: str) -> list[tuple[str, str]]:
    """The id and folder of each session that the user started and wrote in, the latest first."""
    query = """
        SELECT id, directory FROM session WHERE parent_id IS NULL AND time_archived IS NULL
        AND EXISTS (SELECT 1 FROM message WHERE session_id = session.id) ORDER BY time_updated DESC"""
    return [(str(session_id), str(folder)) for session_id, folder in _rows_if_readable(path, query)]


def details(session: Session) -> Json:
    """The session's row, as an export has it. Empty if there is none."""
    query = "SELECT parent_id, directory, permission, revert FROM session WHERE id = ?"
    for parent, folder, permission, revert in _rows_if_readable(session.path, query, session.id):
        fields = f'{{"permission": {permission or "null"}, "revert": {revert or "null"}}}'
        return _parsed(fields) | {"id": session.id, "parentID": parent, "directory": folder}
    return {}


def subagents(session: Session) -> list[str]:
    query = "SELECT id FROM session WHERE parent_id = ?"
    return [row[0] for row in _rows_if_readable(session.path, query, session.id)]


def written_at(session: Session) -> tuple[float, float] | None:
    """When the session, and when a part of its last message, last changed. None if it is gone."""
    query = f"""
        SELECT time_updated, (SELECT time_updated FROM message WHERE id = ({_LAST_MESSAGE})),
        (SELECT max(time_updated) FROM part WHERE message_id = ({_LAST_MESSAGE}))
        FROM session WHERE id = ?1"""
    for row in _rows_if_readable(session.path, query, session.id):
        times = [value / 1000 if isinstance(value, int) else 0 for value in row]
        return max(times), times[-1]
    return None


def headers(session: Session, *, newest_first: bool) -> Iterator[Json]:
    """Each message without its parts. A database that cannot be read has none."""
    query = _MESSAGES.format("DESC" if newest_first else "ASC")
    return (_parsed(data) for _, data in _rows_if_readable(session.path, query, session.id, _undone(session)))


def messages(session: Session) -> Iterator[tuple[Json, list[Json]]]:
    """Each message with its parts, all from one snapshot. What is damaged comes as `{}`."""
    try:
        with closing(_connect(session.path)) as database:
            for message_id, data in database.execute(_MESSAGES.format("ASC"), (session.id, _undone(session))):
                parts = database.execute(
                    "SELECT data FROM part WHERE message_id = ? ORDER BY id", [message_id]
                )
                yield _parsed(data), [_parsed(part) for (part,) in parts]
    except sqlite3.Error as error:
        raise UserError(
            f"Cannot read {session.path}: {error}. "
            f"Save `opencode export {session.id}` to a file, and name that with --transcript."
        ) from error


def _undone(session: Session) -> str | None:
    """The first message that `/undo` took back. OpenCode deletes them only at the next prompt."""
    return text(object_at(details(session), "revert").get("messageID"))


def _rows_if_readable(path: str, query: str, *values: str | None) -> Iterator[Any]:
    try:
        with closing(_connect(path)) as database:
            yield from database.execute(query, values)
    except sqlite3.Error:
        return


def _connect(path: str) -> sqlite3.Connection:
    # Never `immutable`, which would ignore the write-ahead log, where the latest messages are.
    database = sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True, timeout=_BUSY_SECONDS)
    database.text_factory = lambda data: data.decode("utf-8", "replace")
    database.set_authorizer(_authorize)
    return database


def _authorize(action: int, table: str | None, *_: object) -> int:
    is_query = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION)
    is_allowed = is_query or (action == sqlite3.SQLITE_READ and table in _TABLES)
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _parsed(data: object) -> Json:
    return parse_object(str(data).encode()) or {}
