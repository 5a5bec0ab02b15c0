"""Following a CLI that leaves no transcript, by what it prints and how long it lasts."""

import time

from changeover.agents.shared import kept
from changeover.agents.signals import Observation
from changeover.events import Reply, TurnEnd
from changeover.readings.limits import Reading
from changeover.tasks import Session

# A wrong flag or a missing login ends a CLI sooner than this. One that lasts has taken the work.
SETTLING_SECONDS = 10.0
_KEPT_LINES = 200


class PlainOutput:
    def __init__(self, session: Session) -> None:
        self.lines: list[str] = []
        self._session, self._started_at, self._has_replied = session, time.monotonic(), False

    def observe(self, status: int | None) -> list[Observation]:
        """One reading of a reply, at the first sign that the CLI is at work."""
        has_lasted = time.monotonic() - self._started_at > SETTLING_SECONDS
        if self._has_replied or not (self.lines or has_lasted or status == 0):
            return []
        self._has_replied = True
        return [Observation(reading=Reading(source="hook", replied_at=time.time()))]

    def conclude(self, status: int) -> str | None:
        """Return the answer, and keep its end for later handoffs."""
        if not self.lines:
            return None
        reply = Reply("".join(self.lines[-_KEPT_LINES:]).strip(), time.time())
        kept.add(self._session, [reply, TurnEnd("failed" if status else "answered")])
        return "".join(self.lines).removesuffix("\n")
