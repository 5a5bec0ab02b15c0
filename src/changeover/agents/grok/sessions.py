"""Where Grok Build keeps sessions: `sessions/<percent-encoded launch folder>/<id>/updates.jsonl`."""

import os
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from changeover.agents.fields import text
from changeover.agents.grok import AGENT, files
from changeover.agents.grok.records import LINE
from changeover.agents.shared import session_files
from changeover.agents.shared.session_files import Wanted
from changeover.storage.files import read_text
from changeover.storage.jsonl import first_records
from changeover.storage.stream import read_records
from changeover.tasks import Session

_OPENING_RECORDS = 20


def find_sessions(home: str, root: str | None, is_wanted: Wanted | None = None) -> Iterator[Session]:
    in_worktree = session_files.worktree_test(root)
    sessions = (
        Session(agent=AGENT.name, id=folder.name, path=os.path.join(folder.path, files.UPDATES))
        for group in session_files.entries(os.path.join(home, "sessions"))
        if group.is_dir() and in_worktree(_launch_folder(group))
        for folder in session_files.entries(group.path)
    )
    for session in sorted(sessions, key=lambda each: session_files.modified_at(each) or 0, reverse=True):
        if is_wanted and not is_wanted(session.path, session_files.modified_at(session) or 0):
            continue
        if not _is_subagent(session.path) and any(first_records(session.path, b'"user_message_chunk"')):
            yield session


def session_by_id(home: str, session_id: str) -> Session | None:
    if not session_files.is_plain_id(session_id):
        return None
    groups = session_files.entries(os.path.join(home, "sessions"))
    paths = (os.path.join(group.path, session_id, files.UPDATES) for group in groups)
    path = max(filter(os.path.isfile, paths), key=os.path.getmtime, default=None)
    return Session(agent=AGENT.name, id=session_id, path=path) if path else None


def session_at(path: str) -> Session | None:
    """From a session's folder, its updates, or a file of signals under any name."""
    path = os.path.abspath(path)
    if os.path.isdir(path):
        return _from_updates(os.path.join(path, files.UPDATES)) or _from_signals(
            os.path.join(path, files.SIGNALS)
        )
    if os.path.basename(path) in (files.SIGNALS, "chat_history.jsonl"):
        return _from_updates(files.beside(path, files.UPDATES)) or _from_signals(path)
    return _from_updates(path) or _from_signals(path)


def _from_updates(path: str) -> Session | None:
    lines = islice(read_records(path, LINE), _OPENING_RECORDS) if os.path.isfile(path) else ()
    line = next(filter(None, lines), None)
    if line is None:
        return None
    if _is_subagent(path):
        parent = text(files.document(files.beside(path, files.SUMMARY)).get("parent_session_id"))
        raise session_files.subagent_error(path, parent or "")
    # A fork's first lines may carry its parent's id, so the name of a folder in the account wins.
    named = None if files.in_home(path) else line.params.session_id
    return Session(agent=AGENT.name, id=named or os.path.basename(os.path.dirname(path)), path=path)


def _from_signals(path: str) -> Session | None:
    if not files.holds_signals(path):
        return None
    folder, name = os.path.basename(os.path.dirname(path)), os.path.basename(path)
    return Session(agent=AGENT.name, id=folder if name == files.SIGNALS else f"{folder}-{name}", path=path)


def _launch_folder(group: os.DirEntry[str]) -> str:
    """A name that would be too long is a slug and a hash, with the path in a file."""
    return (
        unquote(group.name) if "%" in group.name else (read_text(os.path.join(group, ".cwd")) or "").strip()
    )


def _is_subagent(path: str) -> bool:
    return str(files.document(files.beside(path, files.SUMMARY)).get("session_kind")).startswith("subagent")
