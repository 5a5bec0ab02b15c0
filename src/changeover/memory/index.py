"""Keeps a repository's index in step with its sources, and erases what is old or was to be forgotten."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from hashlib import blake2b
from typing import TypeVar

from changeover.core.errors import WrongCallError
from changeover.core.tasks import Session
from changeover.core.windows import DAY
from changeover.memory.database import (
    ERRORS,
    discard,
    is_damage,
    open_for_writing,
    open_in_memory,
    read_index,
    store,
)
from changeover.memory.denied_files import DeniedFiles
from changeover.memory.repository import Repository, open_repository
from changeover.memory.sources import FILE_KEY, Source, all_sources, session_sources
from changeover.project.workspace import Workspace
from changeover.system import files
from changeover.system.locks import Lock, LockBusyError

Result = TypeVar("Result")
Work = Callable[[sqlite3.Connection], Result]

# A file can change twice within one tick of its clock, which on some file systems is this long.
_SETTLING_SECONDS = 2
_SKIPPING_SECONDS = 7 * DAY  # See `_SkippedFiles`.
_ROWS_PER_COMMIT = 50_000
_FOREVER = 1e18


def update_index(workspace: Workspace, sessions: Iterable[Session]) -> None:
    """Index these sessions, so that they outlive their transcripts. An index that is busy is left alone."""
    repository = open_repository(workspace)
    with suppress(LockBusyError), Lock(repository.shared.index_file):
        sources = list(session_sources(sessions))
        _run_on_file(repository, lambda database: _update(repository, database, sources))


def with_current_index(
    workspace: Workspace, repository: Repository, denied: DeniedFiles, work: Work[Result]
) -> Result:
    """Bring the index up to date and run `work` on it. If it cannot be written, use a copy in memory."""
    path = repository.shared.index_file

    def update_and_work(database: sqlite3.Connection) -> Result:
        sources = _changed_sources(workspace, repository, denied, database)
        _drop_missing_files(database, sources)
        _update(repository, database, sources)
        return work(database)

    def work_in_memory(database: sqlite3.Connection) -> Result:
        _merge_worktree_indexes(repository, database)
        return update_and_work(database)

    # These errors come from a sandbox, a full disk, or an index that is busy.
    with suppress(OSError, sqlite3.OperationalError), Lock(path, patience_seconds=10):
        return _run_on_file(repository, update_and_work)
    return _retry_if_damaged(work_in_memory, lambda: open_in_memory(path), open_in_memory)


def forget(workspace: Workspace, session_id: str | None) -> None:
    """Erase a session for good or, with None, all that has been said in the repository so far."""
    repository = open_repository(workspace)
    sources = all_sources(workspace, repository, DeniedFiles(workspace))

    def erase(database: sqlite3.Connection) -> None:
        known = {(source.session, source.key) for source in sources}
        known.update(database.execute("SELECT session, key FROM sources"))
        forgotten = _forgotten(repository)
        if session_id is None:
            owners = (session or key for session, key in known if not key.startswith(FILE_KEY))
            now = time.time()
            forgotten |= {owner: max(now, forgotten.get(owner, 0)) for owner in owners}
            condition, values = "true", []
        else:
            chosen = _session_starting_with(session_id, {session for session, _ in known if session})
            forgotten[chosen] = _FOREVER
            condition, values = "session = ?", [chosen]
        files.save_document(repository.shared.forgotten_file, {"until": forgotten}, durable=True)
        _erase(database, condition, values)
        database.execute("VACUUM")

    with Lock(repository.shared.index_file, patience_seconds=60):
        _run_on_file(repository, erase)


def _session_starting_with(start: str, sessions: set[str]) -> str:
    matches = [start] if start in sessions else [s for s in sessions if start and s.startswith(start)]
    if len(matches) != 1:
        many = "Several sessions" if matches else "No sessions"
        raise WrongCallError(f"{many} of this project match `{start}`. `recall --json` shows whole ids.")
    return matches[0]


def _forgotten(repository: Repository) -> dict[str, float]:
    """Map each session id, or other source's key, to the time up to which it is forgotten.

    Version 0.1.0 kept a list for each worktree, and all of them still count.
    """
    forgotten: dict[str, float] = {}
    for layout in {repository.shared, *repository.worktrees}:
        listed = files.load_document(layout.forgotten_file, lambda fields: dict(fields["until"])) or {}
        forgotten |= {owner: max(until, forgotten.get(owner, 0)) for owner, until in listed.items()}
    return forgotten


def _run_on_file(repository: Repository, work: Work[Result]) -> Result:
    """Run `work` on the index file, whose lock the caller holds."""
    path = repository.shared.index_file

    def merge_and_work(database: sqlite3.Connection) -> Result:
        for merged in _merge_worktree_indexes(repository, database):
            discard(merged)
        return work(database)

    def start_again() -> sqlite3.Connection:
        discard(path)
        return open_for_writing(path)

    return _retry_if_damaged(merge_and_work, lambda: open_for_writing(path), start_again)


def _retry_if_damaged(
    work: Work[Result], first: Callable[[], sqlite3.Connection], empty: Callable[[], sqlite3.Connection]
) -> Result:
    """Run `work` on the `first` index, and again on an `empty` one if that turns out to be damaged."""
    try:
        with closing(first()) as database:
            return work(database)
    except ERRORS as error:
        if not is_damage(error):
            raise
    with closing(empty()) as database:
        return work(database)


def _merge_worktree_indexes(repository: Repository, database: sqlite3.Connection) -> list[str]:
    """Copy in the indexes that version 0.1.0 kept for each worktree. Return the files no longer needed."""
    paths = {layout.index_file for layout in repository.worktrees} - {repository.shared.index_file}
    merged = []
    for path in filter(os.path.isfile, sorted(paths)):
        if (sources := read_index(path)) is None:
            continue
        stored = dict(database.execute("SELECT key, changed_at FROM sources"))
        newer = [source for source in sources if source.changed_at > stored.get(source.key, 0)]
        _update(repository, database, newer)
        merged.append(path)
    if merged:
        # Two worktrees can hold one session, which may have been forgotten in only one of them.
        forgotten = _forgotten(repository).items()
        database.executemany(
            """DELETE FROM passages WHERE source IN (SELECT id FROM sources WHERE coalesce(session, key) = ?)
            AND coalesce(at, 0) <= ?""",
            forgotten,
        )
        database.commit()
    return merged


def _changed_sources(
    workspace: Workspace, repository: Repository, denied: DeniedFiles, database: sqlite3.Connection
) -> list[Source]:
    """List the sources, without opening a transcript that has nothing new for the index.

    That is one which is indexed as it stands, is past its retention, or was found to be another project's.
    """
    rows = database.execute("SELECT place, changed_at, key FROM sources WHERE settled")
    indexed = {(place, changed_at): key for place, changed_at, key in rows}
    skipped = _SkippedFiles(database, repository)
    unchanged: dict[str, float] = {}

    def is_wanted(path: str, changed_at: float) -> bool:
        if key := indexed.get((path, changed_at)):
            unchanged[key] = changed_at
        return key is None and changed_at > repository.oldest_kept and skipped.is_new(path, changed_at)

    # An older copy of a session must not replace the one that is indexed and was not opened.
    sources = [
        source
        for source in all_sources(workspace, repository, denied, is_wanted)
        if source.changed_at >= unchanged.get(source.key, source.changed_at)
    ]
    skipped.save(useful={source.place for source in sources})
    return sources


class _SkippedFiles:
    """Remembers the transcripts that held nothing for this index, so that each is opened only once.

    A file is opened again when it changes or the list of worktrees does. Everything is also opened
    again once a week, in case a file could not be read for a moment.
    """

    def __init__(self, database: sqlite3.Connection, repository: Repository) -> None:
        self._database, self._now = database, time.time()
        roots = sorted(layout.root for layout in repository.worktrees)
        self._hash = blake2b(repr((roots, self._now // _SKIPPING_SECONDS)).encode(), digest_size=8)
        self._stored = {digest for (digest,) in database.execute("SELECT digest FROM skipped_files")}
        self._seen: dict[str, bytes] = {}

    def is_new(self, path: str, changed_at: float) -> bool:
        """Whether a file has not been skipped as it now stands. It is also noted for `save`."""
        hashed = self._hash.copy()
        hashed.update(f"{changed_at} {path}".encode("utf-8", "replace"))
        digest = hashed.digest()
        if self._now - changed_at > _SETTLING_SECONDS:
            self._seen[path] = digest
        return digest not in self._stored

    def save(self, useful: set[str]) -> None:
        """Store every file that was asked about, except the `useful` ones."""
        skipped = {digest for path, digest in self._seen.items() if path not in useful}
        self._database.executemany("DELETE FROM skipped_files WHERE digest = ?", zip(self._stored - skipped))
        self._database.executemany("INSERT INTO skipped_files VALUES (?)", zip(skipped - self._stored))


def _update(repository: Repository, database: sqlite3.Connection, sources: Sequence[Source]) -> None:
    """Store the sources that have changed, and erase those that are past their retention."""
    now, forgotten = time.time(), _forgotten(repository)
    committed = database.total_changes
    # The oldest go first, so that a higher id means newer. Of two copies of a session, the later one counts.
    for source in {s.key: s for s in sorted(sources, key=lambda source: source.changed_at)}.values():
        until = forgotten.get(source.session or source.key, 0)
        is_kept = source.key.startswith(FILE_KEY) or source.changed_at > max(repository.oldest_kept, until)
        if not is_kept or _is_indexed(database, source) or (entries := source.read()) is None:
            continue
        remembered = (entry for entry in entries if not until or (entry.at or 0) > until)
        is_settled = source.may_settle and abs(now - source.changed_at) > _SETTLING_SECONDS
        store(database, source, remembered, settled=is_settled)
        if database.total_changes - committed > _ROWS_PER_COMMIT:
            database.commit()
            committed = database.total_changes
    _erase(database, "changed_at <= ? AND key NOT LIKE ?", [repository.oldest_kept, f"{FILE_KEY}%"])


def _is_indexed(database: sqlite3.Connection, source: Source) -> bool:
    row = database.execute("SELECT place, changed_at FROM sources WHERE key = ? AND settled", [source.key])
    return (source.place, source.changed_at) in row


def _drop_missing_files(database: sqlite3.Connection, sources: Sequence[Source]) -> None:
    """Erase the memory files that are deleted or denied. Unlike sessions, they do not outlive their files."""
    rows = database.execute("SELECT key FROM sources WHERE key GLOB ?", [f"{FILE_KEY}*"])
    missing = {key for (key,) in rows} - {source.key for source in sources}
    database.executemany("DELETE FROM sources WHERE key = ?", zip(missing))


def _erase(database: sqlite3.Connection, condition: str, values: Sequence[object]) -> None:
    """Delete the sources that meet an SQL condition, and commit."""
    if database.execute(f"DELETE FROM sources WHERE {condition}", values).rowcount:
        # Until its segments are merged, FTS5 keeps the words of a deleted row.
        database.execute("INSERT INTO words (words) VALUES ('optimize')")
    database.commit()
