"""Puts one source's entries into an index."""

import sqlite3
from collections.abc import Callable, Iterable
from hashlib import blake2b

from msgspec import Struct

from changeover.memory.files import clean
from changeover.memory.passages import Entry, split
from changeover.memory.terms import spaced


class Source(Struct, frozen=True, kw_only=True):
    """Something that holds entries: a session, the held prompt of a leg, a note or a memory file."""

    key: str
    place: str
    changed_at: float
    read: Callable[[], Iterable[Entry] | None]
    """None if it has gone since it was listed."""
    agent: str | None = None
    session: str | None = None
    is_redacted: bool = False


def store(database: sqlite3.Connection, source: Source, entries: Iterable[Entry], *, settled: bool) -> None:
    """Make `entries` all that the index holds for `source`. Only the new ones are redacted and written."""
    place = clean(source.place)
    database.execute(
        """INSERT INTO sources (key, agent, session, place, changed_at, settled) VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (key) DO UPDATE
        SET place = excluded.place, changed_at = excluded.changed_at, settled = excluded.settled""",
        (source.key, source.agent, source.session, place, source.changed_at, settled),
    )
    (source_id,) = database.execute("SELECT id FROM sources WHERE key = ?", (source.key,)).fetchone()
    wanted = {_digest(entry): entry for entry in entries}
    stored = {
        row[0] for row in database.execute("SELECT digest FROM passages WHERE source = ?", (source_id,))
    }
    database.executemany(
        "DELETE FROM passages WHERE source = ? AND digest = ?",
        ((source_id, digest) for digest in stored - wanted.keys()),
    )
    (last_id,) = database.execute("SELECT coalesce(max(id), 0) FROM passages").fetchone()
    database.executemany(
        "INSERT INTO passages (source, digest, role, at, line, text) VALUES (?, ?, ?, ?, ?, ?)",
        (
            (source_id, digest, entry.role, entry.at, entry.line, spaced(passage))
            for digest, entry in wanted.items()
            if digest not in stored
            for passage in split(entry.text if source.is_redacted else clean(entry.text))
        ),
    )
    # One statement, because with a trigger FTS5 would write a segment for every row.
    database.execute("INSERT INTO words (rowid, text) SELECT id, text FROM passages WHERE id > ?", (last_id,))


def _digest(entry: Entry) -> bytes:
    identity = f"{entry.role} {entry.at} {entry.line} {entry.text}"
    return blake2b(identity.encode("utf-8", "replace"), digest_size=8).digest()
