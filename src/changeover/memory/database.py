"""The index file: its schema, the ways to open it, and how a source is stored in it.

It uses a rollback journal and not a write-ahead log, so that a reader needs no write access to the folder.
"""

import os
import re
import sqlite3
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from hashlib import blake2b
from itertools import groupby

from changeover.core.errors import UserError
from changeover.memory.files import clean
from changeover.memory.sources import FILE_KEY, Entry, Source, split
from changeover.system import files

# Append only. An index's `user_version` is the number of these that it has had.
MIGRATIONS = (
    """
    CREATE TABLE sources (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, agent TEXT, session TEXT, place TEXT NOT NULL,
        changed_at REAL, settled INTEGER NOT NULL
    );
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY, source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
        digest BLOB NOT NULL, role TEXT NOT NULL, at REAL, line INTEGER, text TEXT NOT NULL
    );
    CREATE INDEX passages_by_source ON passages (source, digest);
    CREATE VIRTUAL TABLE words USING fts5 (
        text, content = passages, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
    );
    CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
        INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, old.text);
    END;
    """,
    """
    CREATE TABLE vectors (
        passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE, vector BLOB NOT NULL
    );
    """,
    "CREATE TABLE IF NOT EXISTS skipped_files (digest BLOB PRIMARY KEY) WITHOUT ROWID;",
)
# What using an index can raise. A `UnicodeDecodeError` comes when SQLite's message quotes a damaged schema.
ERRORS = (sqlite3.DatabaseError, UnicodeDecodeError)
# SQLite reports these with the same code as a mistake in our SQL, so only the words show the damage.
_SIGNS_OF_DAMAGE = (
    *("no such table", "no such column", "already exists", "foreign key mismatch", "unsupported file format"),
    *("vtable constructor", "invalid fts5", "unrecognized option", "Could not decode", "can't decode"),
)
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which FTS5 would take a whole clause for one word.
UNSPACED_SCRIPTS = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
# The separator that `spaced` inserts. FTS5 splits words at it, and stored text has no control characters.
_GAP = "\x1f"


def open_for_writing(path: str) -> sqlite3.Connection:
    """Open the index, creating or migrating it as needed. The caller must hold its lock."""
    os.close(files.open_private(path, os.O_RDWR | os.O_CREAT))  # Its journal gets the same mode.
    return _prepared(sqlite3.connect(path, timeout=10), path)


def open_for_reading(path: str, patience_seconds: float) -> sqlite3.Connection:
    from pathlib import Path  # slow to import, and a handoff with no index does without it

    return sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True, timeout=patience_seconds)


def open_in_memory(copy_of: str | None = None) -> sqlite3.Connection:
    """Open an index that is never saved. It starts empty if the one to copy cannot be read."""
    database = sqlite3.connect(":memory:")
    if copy_of:
        try:
            with closing(open_for_reading(copy_of, patience_seconds=2)) as original:
                original.execute("BEGIN")
                version(original)  # This takes the read lock, for which `backup` would wait forever.
                original.backup(database)
        except ERRORS:
            return open_in_memory()
    return _prepared(database, copy_of)


def read_index(path: str) -> list[Source] | None:
    """Read an index's sessions and notes back as sources. None if it is busy, and empty if it is damaged."""
    try:
        with closing(open_for_reading(path, patience_seconds=10)) as database:
            if version(database) > len(MIGRATIONS):
                return None
            entries = defaultdict(list)
            for source_id, role, at, text in _whole_entries(database):
                entries[source_id].append(Entry(role, text, at))
            rows = database.execute(
                "SELECT id, key, place, changed_at, agent, session FROM sources"
            ).fetchall()
    except ERRORS as error:
        return [] if is_damage(error) else None
    return [
        Source(
            key=key,
            place=place,
            changed_at=changed_at,
            read=entries[source_id].copy,
            agent=agent,
            session=session,
            is_redacted=True,
            may_settle=False,
        )
        for source_id, key, place, changed_at, agent, session in rows
        if not key.startswith(FILE_KEY)
    ]


def _whole_entries(database: sqlite3.Connection) -> Iterator[tuple[int, str, float | None, str]]:
    """Join the passages of each entry again, since a command is checked against denied files as a whole.

    They are joined by line breaks, so that `split` cuts them at the same places again.
    """
    rows = database.execute("SELECT source, role, at, digest, text FROM passages ORDER BY id")
    for (source_id, role, at, _), parts in groupby(rows, key=lambda row: row[:4]):
        yield source_id, role, at, unspaced("\n".join(text for *_, text in parts))


def version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def is_damage(error: Exception) -> bool:
    """Whether an error means that the index is damaged, and not just busy or read-only."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or any(
        sign in str(error) for sign in _SIGNS_OF_DAMAGE
    )


def discard(path: str) -> None:
    """Delete an index and its journal."""
    for suffix in ("-journal", ""):
        files.remove(path + suffix)


def _prepared(database: sqlite3.Connection, path: str | None) -> sqlite3.Connection:
    """Set the connection's options and run the migrations that the index has not had."""
    try:
        database.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
        )
        if (found := version(database)) > len(MIGRATIONS):
            raise UserError(f"{path} is from a newer Changeover. Upgrade, or delete it to index afresh.")
        for number, migration in enumerate(MIGRATIONS[found:], found + 1):
            database.executescript(f"BEGIN; {migration} PRAGMA user_version = {number}; COMMIT;")
    except BaseException:
        database.close()
        raise
    return database


def store(database: sqlite3.Connection, source: Source, entries: Iterable[Entry], *, settled: bool) -> None:
    """Replace what the index holds for `source` with `entries`. Only new ones are redacted and written.

    A `settled` source is not read again until its time of change differs.
    """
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


def spaced(text: str) -> str:
    """Put a gap around each character of a script that has no spaces, so that FTS5 indexes it as a word."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text)
    return re.sub(f"{UNSPACED_SCRIPTS}+", lambda run: _GAP.join(["", *run[0], ""]), text)


def unspaced(text: str) -> str:
    """Undo `spaced`."""
    return text.replace(_GAP, "")
