"""OpenCode's sessions at rest: rows of one database, or a file that `opencode export` wrote."""

import os
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache

from changeover.agents.engine import sessions
from changeover.agents.engine.sessions import Wanted, Worktree
from changeover.agents.opencode import AGENT, conversation, database, export, waiting
from changeover.agents.opencode.store import is_database, store_of
from changeover.core.tasks import Session
from changeover.fastpath.values import text
from changeover.system.files import stamp

read_events = conversation.read_events

_OPENING_BYTES = 4 << 10
# A commit shows a moment after its write, and two writes can share one timestamp.
_SETTLING_SECONDS = 2


def find_sessions(
    home: str, root: str | None, is_wanted: Wanted | None = None, other_roots: Sequence[str] = ()
) -> Iterator[Session]:
    return _sessions_in(database.path_in(home), root, other_roots)


def session_by_id(home: str, session_id: str) -> Session | None:
    return _users_own(Session(agent=AGENT.name, id=session_id, path=database.path_in(home)))


def session_at(path: str) -> Session | None:
    """Return the session in an export, or the latest one in a database."""
    path = os.path.abspath(path)
    if not os.path.isfile(path):
        return None
    if is_database(path):
        return next(_sessions_in(path, None), None)
    with open(path, "rb") as file:
        session_id = export.id_in(file.read(_OPENING_BYTES))
    session = Session(agent=AGENT.name, id=session_id, path=path) if session_id else None
    return session and (_users_own(session) or session)


def working_folder(session: Session) -> str | None:
    return text(store_of(session).details(session).get("directory"))


def modified_at(session: Session) -> float | None:
    """The moment when a long wait becomes a refusal counts as a change, though nothing is written then."""
    if not is_database(session.path):
        return sessions.modified_at(session)
    now = time.time()
    paths = (session.path, f"{session.path}-wal", waiting.log_beside(session.path))
    stamps = tuple(tuple(stamp(path) or (0,)) for path in paths)
    is_settled = all(abs(now - nanoseconds / 1e9) > _SETTLING_SECONDS for nanoseconds, *_ in stamps)
    written_at, refused_at = _times(session.path, session.id, stamps if is_settled else now)
    return max(written_at, refused_at) if written_at and refused_at and refused_at <= now else written_at


@lru_cache(maxsize=16)
def _times(path: str, session_id: str, _version: object) -> tuple[float | None, float | None]:
    session = Session(agent=AGENT.name, id=session_id, path=path)
    written, wait = database.written_at(session), waiting.current_wait(session)
    return written[0] if written else None, wait.certain_at if wait else None


def _sessions_in(path: str, root: str | None, other_roots: Sequence[str] = ()) -> Iterator[Session]:
    worktree = None if root is None else Worktree(root, other_roots)
    found = (
        session_id for session_id, folder in database.sessions(path) if not worktree or worktree.holds(folder)
    )
    return (Session(agent=AGENT.name, id=session_id, path=path) for session_id in found)


def _users_own(session: Session) -> Session | None:
    details = store_of(session).details(session)
    if parent := details.get("parentID"):
        raise sessions.subagent_error(session.id, str(parent))
    return session if details else None
