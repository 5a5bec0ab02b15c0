"""What we kept of a command's launches: the prompt and, if it ran headless, the answer."""

from collections.abc import Iterator

from changeover.agents.engine.kept import modified_at, read_events, session_in, sessions_of, working_folder
from changeover.agents.engine.sessions import Wanted
from changeover.agents.other import AGENT
from changeover.core.tasks import Session

__all__ = ["find_sessions", "modified_at", "read_events", "session_at", "session_by_id", "working_folder"]


def find_sessions(home: str, root: str | None, is_wanted: Wanted | None = None) -> Iterator[Session]:
    return sessions_of(AGENT.name, root)


def session_by_id(home: str, session_id: str) -> Session | None:
    return next((session for session in find_sessions(home, None) if session.id == session_id), None)


def session_at(path: str) -> Session | None:
    return session_in(AGENT.name, path)
