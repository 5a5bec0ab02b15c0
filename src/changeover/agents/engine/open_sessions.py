"""Finding the session that an agent's interface has open, for as long as our hooks have not named it."""

import os
from collections.abc import Callable, Iterator

import psutil

from changeover.agents.engine.launching import Launch, Output

_LOOK_EVERY_SECONDS = 1.0


class SessionFollower:
    """Finds the session through the agent's process, for when a policy has turned our hooks off."""

    def __init__(self, launch: Launch, session_of: Callable[[Launch, psutil.Process], str | None]) -> None:
        """`session_of` returns the id of the session that a process has open, if it has one."""
        self._launch, self._session_of = launch, session_of
        self._looked_at = 0.0

    def poll(self, now: float, has_ended: bool) -> Iterator[Output]:
        is_due = abs(now - self._looked_at) >= _LOOK_EVERY_SECONDS
        if not is_due or self._launch.headless or os.path.exists(self._launch.files.session_file):
            return
        self._looked_at = now
        # Parents come first, so the agent is found before another that it runs as a command.
        for process in psutil.Process().children(recursive=True):
            try:
                session_id = self._session_of(self._launch, process)
            except (psutil.Error, OSError):  # It has just ended, or it is not ours to inspect.
                continue
            if session_id:
                yield Output(session_id=session_id)
                return
