"""Claude Code's sessions at rest."""

from changeover.agents.claude.conversation import read_events
from changeover.agents.claude.sessions import find_sessions, session_at, session_by_id
from changeover.agents.shared.session_files import modified_at

__all__ = ["find_sessions", "modified_at", "read_events", "session_at", "session_by_id"]
