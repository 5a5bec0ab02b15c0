"""Codex's sessions at rest."""

from changeover.agents.codex.conversation import read_events
from changeover.agents.codex.sessions import find_sessions, session_at, session_by_id
from changeover.agents.shared.session_files import modified_at

__all__ = ["find_sessions", "modified_at", "read_events", "session_at", "session_by_id"]
