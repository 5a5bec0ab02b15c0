"""OpenCode's silent wait after a 429 or a server's error.

It sleeps for as long as `Retry-After` says, and records neither that figure nor an error in the session.
Its log has the provider's words, and a line for each attempt. So a wait is a refusal, or an outage, once
no attempt has followed for long enough (1.19.5).
"""

import os
import re

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.engine.failures import BRIEF_WAIT_SECONDS
from changeover.agents.engine.observations import Failure
from changeover.agents.opencode import database
from changeover.agents.opencode.failures import provider_failure, scope_of
from changeover.core.limits import Refusal
from changeover.core.tasks import Session
from changeover.fastpath.values import epoch_seconds, object_at

# Long enough for OpenCode's own first retry, in case the words overstate it.
_SPENT_WAIT_SECONDS = 3
_TAIL_BYTES = 256 << 10
_ATTEMPT = re.compile(
    r'^timestamp=(?P<time>\S+) level=\w+ run=\w+ message=(?:stream|"stream error") '
    r"providerID=(?P<provider>\S+) modelID=\S+ session\.id=(?P<session>\w+) small=false"
    r"(?:.*? error\.\S*?=(?P<error>.*))?",
    re.MULTILINE,
)


class Wait(Struct, frozen=True, kw_only=True):
    failure: Failure
    certain_at: float


def log_beside(database_path: str) -> str:
    return os.path.join(os.path.dirname(database_path), "log", "opencode.log")


def current_wait(session: Session) -> Wait | None:
    """Return the limit or the outage that the session, or a subagent of it, is waiting out."""
    if _open_since(session) is None:
        return None
    family = {session.id, *database.subagents(session)}
    attempts = [a for a in _ATTEMPT.finditer(_tail(log_beside(session.path))) if a["session"] in family]
    if not (attempts and attempts[-1]["error"]):
        return None
    last = attempts[-1]
    at = epoch_seconds(last["time"]) or 0
    if at < (_open_since(replace(session, id=last["session"])) or float("inf")):
        return None
    failure = provider_failure(last["error"], at, last["provider"])
    if failure.refusal:
        return Wait(failure=failure, certain_at=at + _SPENT_WAIT_SECONDS)
    if failure.kind == "other":
        return None
    # The words show no limit, so it takes a longer silence than any of OpenCode's own back-offs.
    certain_at = at + BRIEF_WAIT_SECONDS
    if failure.kind == "outage":
        return Wait(failure=failure, certain_at=certain_at)
    resets_at = failure.retry_at if failure.retry_at and failure.retry_at > certain_at else None
    refusal = Refusal(at=at, resets_at=resets_at, scope=scope_of(last["provider"]))
    return Wait(failure=replace(failure, kind="limit", refusal=refusal), certain_at=certain_at)


def _open_since(session: Session) -> float | None:
    """When the reply that is under way began or last grew. None if none is."""
    replies = (h for h in database.headers(session, newest_first=True) if h.get("role") == "assistant")
    times = object_at(next(replies, {}), "time")
    began_at, written = epoch_seconds(times.get("created")), database.written_at(session)
    return max(began_at, written[1]) if began_at and written and not times.get("completed") else None


def _tail(path: str) -> str:
    try:
        with open(path, "rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
            return log.read().decode("utf-8", "replace")
    except OSError:
        return ""
