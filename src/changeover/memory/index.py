"""Keeps the index in step with its sources, and takes out what is old or was to be forgotten."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from typing import TypeVar

from changeover.core.errors import WrongCallError
from changeover.core.tasks import Session
from changeover.memory.database import ERRORS, discard, is_damage, open_for_writing, open_in_memory, store
from changeover.memory.denied_files import DeniedFiles
from changeover.memory.sources import FILE_KEY, Source, all_sources, oldest_kept, session_sources
from changeover.project.workspace import Workspace
from changeover.state.layout import Layout
from changeover.system import files
from changeover.system.locks import Lock, LockBusyError

Result = TypeVar("Result")
Work = Callable[[sqlite3.Connection], Result]

# A file can change twice within one tick of its clock, which on some file systems is this long.
_SETTLING_SECONDS = 2
_ROWS_PER_COMMIT = 50_000
_FOR_GOOD = 1e18


def update_index(workspace: Workspace, sessions: Iterable[Session]) -> None:
    """Index these sessions, so that they outlive their transcripts. An index that is busy is left alone."""
    with suppress(LockBusyError), Lock(workspace.layout.index_file):
        sources = list(session_sources(sessions))
        _on_file(workspace.layout, lambda database: _update(workspace, database, sources))


def with_current_index(workspace: Workspace, walls: DeniedFiles, work: Work[Result]) -> Result:
    """Bring the index up to date and run `work` on it. If it cannot be written, a copy in memory serves."""
    layout = workspace.layout

    def update_and_work(database: sqlite3.Connection) -> Result:
        sources = _sources_with_news(workspace, walls, database)
        _drop_missing_files(database, sources)
        _update(workspace, database, sources)
        return work(database)

    try:
        with Lock(layout.index_file, patience_seconds=10):
            return _on_file(layout, update_and_work)
    except (OSError, sqlite3.OperationalError):
        pass  # a sandbox, a full disk, or an index that is busy
    return _despite_damage(update_and_work, lambda: open_in_memory(layout.index_file), open_in_memory)


def forget(workspace: Workspace, session_id: str | None) -> None:
    """Erase a session for good or, with None, all that has been said in the project so far."""
    layout, sources = workspace.layout, all_sources(workspace, DeniedFiles(workspace))

    def erase(database: sqlite3.Connection) -> None:
        known = {(source.session, source.key) for source in sources}
        known.update(database.execute("SELECT session, key FROM sources"))
        forgotten = _forgotten(layout)
        if session_id is None:
            owners = (session or key for session, key in known if not key.startswith(FILE_KEY))
            now = time.time()
            forgotten |= {owner: max(now, forgotten.get(owner, 0)) for owner in owners}
            condition, values = "true", []
        else:
            chosen = _session_called(session_id, {session for session, _ in known if session})
            forgotten[chosen] = _FOR_GOOD
            condition, values = "session = ?", [chosen]
        files.save_document(layout.forgotten_file, {"until": forgotten}, durable=True)
        _erase(database, condition, values)
        database.execute("VACUUM")

    with Lock(layout.index_file, patience_seconds=60):
        _on_file(layout, erase)


def _session_called(start: str, sessions: set[str]) -> str:
    matches = [start] if start in sessions else [s for s in sessions if start and s.startswith(start)]
    if len(matches) != 1:
        many = "Several sessions" if matches else "No sessions"
        raise WrongCallError(f"{many} of this project match `{start}`. `recall --json` shows whole ids.")
    return matches[0]


def _forgotten(layout: Layout) -> dict[str, float]:
    """Each session id, or other source's key, with the time up to which it is forgotten."""
    return files.load_document(layout.forgotten_file, lambda fields: dict(fields["until"])) or {}


def _on_file(layout: Layout, work: Work[Result]) -> Result:
    def start_again() -> sqlite3.Connection:
        discard(layout.index_file)
        return open_for_writing(layout.index_file)

    return _despite_damage(work, lambda: open_for_writing(layout.index_file), start_again)


def _despite_damage(
    work: Work[Result], first: Callable[[], sqlite3.Connection], empty: Callable[[], sqlite3.Connection]
) -> Result:
    try:
        with closing(first()) as database:
            return work(database)
    except ERRORS as error:
        if not is_damage(error):
            raise
    with closing(empty()) as database:
        return work(database)


def _sources_with_news(
    workspace: Workspace, walls: DeniedFiles, database: sqlite3.Connection
) -> list[Source]:
    """Transcripts that are indexed as they stand, or are past their retention, are not even opened."""
    rows = database.execute("SELECT place, changed_at, key FROM sources WHERE settled")
    indexed = {(place, changed_at): key for place, changed_at, key in rows}
    oldest, unchanged = oldest_kept(workspace), {}

    def is_wanted(path: str, changed_at: float) -> bool:
        if key := indexed.get((path, changed_at)):
            unchanged[key] = changed_at
        return key is None and changed_at > oldest

    sources = all_sources(workspace, walls, is_wanted)
    # An older copy of a session must not take the place of the one that was passed over.
    return [source for source in sources if source.changed_at >= unchanged.get(source.key, source.changed_at)]


def _update(workspace: Workspace, database: sqlite3.Connection, sources: Sequence[Source]) -> None:
    now, oldest = time.time(), oldest_kept(workspace)
    forgotten = _forgotten(workspace.layout)
    settled = dict(database.execute("SELECT key, changed_at FROM sources WHERE settled"))
    committed = database.total_changes
    # The oldest first, so that a higher id means newer. Of two copies of a session, the later one counts.
    for source in {s.key: s for s in sorted(sources, key=lambda source: source.changed_at)}.values():
        until = forgotten.get(source.session or source.key, 0)
        is_kept = source.key.startswith(FILE_KEY) or source.changed_at > max(oldest, until)
        if not is_kept or settled.get(source.key) == source.changed_at or (entries := source.read()) is None:
            continue
        remembered = (entry for entry in entries if not until or (entry.at or 0) > until)
        store(database, source, remembered, settled=abs(now - source.changed_at) > _SETTLING_SECONDS)
        if database.total_changes - committed > _ROWS_PER_COMMIT:
            database.commit()
            committed = database.total_changes
    _erase(database, "changed_at <= ? AND key NOT LIKE ?", [oldest, f"{FILE_KEY}%"])


def _drop_missing_files(database: sqlite3.Connection, sources: Sequence[Source]) -> None:
    """What was said outlives its transcript, but a memory file that is deleted or denied leaves the index."""
    stored = {
        key for (key,) in database.execute("SELECT key FROM sources WHERE key GLOB ?", [f"{FILE_KEY}*"])
    }
    missing = stored - {source.key for source in sources}
    database.executemany("DELETE FROM sources WHERE key = ?", ([key] for key in missing))


def _erase(database: sqlite3.Connection, condition: str, values: Sequence[object]) -> None:
    if database.execute(f"DELETE FROM sources WHERE {condition}", values).rowcount:
        # Until its segments are merged, FTS5 keeps the words of a deleted row.
        database.execute("INSERT INTO words (words) VALUES ('optimize')")
    database.commit()
