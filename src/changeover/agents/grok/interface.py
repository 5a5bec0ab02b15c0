"""Following Grok Build's interface to another session, as after `/new` or `/resume`, with no hook."""

import os
from collections.abc import Iterator

from changeover.agents.engine.launching import Output
from changeover.agents.grok.records import OPEN_SESSIONS
from changeover.agents.grok.transcript import session_by_id
from changeover.system.files import read_text
from changeover.system.processes import is_our_descendant
from changeover.system.stream import decode

_LOOK_EVERY_SECONDS = 1.0


class Interface:
    def __init__(self, home: str, first_id: str | None) -> None:
        self._home, self._first_id, self._looked_at = home, first_id, 0.0
        self._told_id: str | None = None

    def poll(self, now: float, has_ended: bool) -> Iterator[Output]:
        """The first session is told even if the user has left it already, so that its reply is seen."""
        if abs(now - self._looked_at) < _LOOK_EVERY_SECONDS:
            return
        self._looked_at = now
        for session_id in (self._first_id, self._last_opened()):
            if session_id and session_id != self._told_id and session_by_id(self._home, session_id):
                self._first_id, self._told_id = None, session_id
                yield Output(session_id=session_id)
                return

    def _last_opened(self) -> str | None:
        listed = decode(read_text(os.path.join(self._home, "active_sessions.json")) or "[]", OPEN_SESSIONS)
        ours = [each for each in listed or () if is_our_descendant(each.pid)]
        return max(ours, key=lambda each: each.opened_at).session_id if ours else None
