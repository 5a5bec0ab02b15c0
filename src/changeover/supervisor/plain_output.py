"""Following a CLI that leaves no transcript, by what it prints and how long it lasts."""

import re
import time
from collections.abc import Sequence

from changeover.agents.engine import own_transcripts
from changeover.agents.engine.failures import classify, with_own_wordings
from changeover.agents.engine.observations import Observation
from changeover.core.events import Reply, TurnEnd
from changeover.core.limits import Reading
from changeover.core.tasks import Session

# A wrong flag or a missing login ends a CLI sooner than this. One that lasts has taken the work.
SETTLING_SECONDS = 10.0
_KEPT_LINES = 200
# A CLI that fails says why at the very end. Earlier lines may be its replies or the output of its tools.
_ERROR_LINES = 4
_INTERRUPTED_STATUS = 130
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")


class PlainOutput:
    def __init__(self, session: Session, own_wordings: Sequence[str] = ()) -> None:
        self.lines: list[str] = []
        self._own_wordings = own_wordings
        self._has_failed = False
        self._session, self._started_at, self._has_replied = session, time.monotonic(), False

    def observe(self, status: int | None, errors: bytes = b"") -> list[Observation]:
        """One reading of a reply, at the first sign that the CLI is at work, and one of its failure.

        `errors` is the end of its stderr or, in a terminal, of all that it has shown.
        """
        if self._has_failed:
            return []
        if status is None or status <= 0 or status == _INTERRUPTED_STATUS:
            return self._first_reply(status)
        self._has_failed, replies = True, self._first_reply(status)
        lines = _TERMINAL_CODE.sub("", errors.decode("utf-8", "replace")).splitlines()
        message = " ".join([line for line in lines if line.strip()][-_ERROR_LINES:])
        failure = with_own_wordings(classify(message, time.time()), self._own_wordings)
        if failure.refusal:
            self.conclude(status)  # the next agent is told how far it got
        return [*replies, Observation(reading=Reading(source="hook")).ending_in(failure)]

    def _first_reply(self, status: int | None) -> list[Observation]:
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
        own_transcripts.add(self._session, [reply, TurnEnd("failed" if status else "answered")])
        return "".join(self.lines).removesuffix("\n")
