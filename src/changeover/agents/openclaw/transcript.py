"""OpenClaw's sessions. Finding one asks the gateway and keeps a copy; all else reads only the copy."""

from collections.abc import Iterator

from changeover.agents.fields import count, epoch_seconds, object_at, objects_in, text
from changeover.agents.openclaw import AGENT
from changeover.agents.openclaw.conversation import events_in
from changeover.agents.openclaw.gateway import Gateway
from changeover.agents.protocols import Json
from changeover.agents.shared.kept import keep, modified_at, read_events, session_in
from changeover.agents.shared.session_files import Wanted
from changeover.events import Disclosure
from changeover.readings.gauge import Gauge, window_override
from changeover.redaction.echoes import learn_secrets
from changeover.tasks import Session

__all__ = ["find_sessions", "modified_at", "read_events", "session_at", "session_by_id"]

# The most that the gateway gives of a page, and of one message (2026.9.6).
_PAGE_MESSAGES, _MESSAGE_CHARS = 1000, 500_000
_MAX_PAGES = 20
# What it keeps free for the reply, and compacts to keep free (2026.9.6).
_RESERVE_TOKENS = 20_000


def find_sessions(home: str, root: str | None, is_wanted: Wanted | None = None) -> Iterator[Session]:
    """Its sessions belong to no worktree, so any of them will do for `root`."""
    gateway = Gateway(home)
    return (_copy(gateway, home, row) for row in gateway.sessions())


def session_by_id(home: str, session_id: str) -> Session | None:
    gateway = Gateway(home)
    rows = (row for row in gateway.sessions() if session_id in (row["sessionId"], row["key"]))
    return next((_copy(gateway, home, row) for row in rows), None)


def session_at(path: str) -> Session | None:
    return session_in(AGENT.name, path)


def _copy(gateway: Gateway, home: str, row: Json) -> Session:
    messages = _messages(gateway, row["key"])
    folder = text(gateway.agents().get(row.get("agentId"), {}).get("workspace"))
    events, changed_at = list(events_in(messages, folder)), epoch_seconds(row.get("updatedAt"))
    # The copy is redacted as it is written, and then no longer shows what the secrets were.
    learn_secrets(event.text for event in reversed(events) if isinstance(event, Disclosure))
    happened = (event for event in events if not isinstance(event, Disclosure))
    return keep(AGENT.name, row["sessionId"], home, happened, _gauge(row, messages), changed_at)


def _messages(gateway: Gateway, key: str) -> list[Json]:
    """Oldest first. The pages come newest first."""
    messages: list[Json] = []
    offset = 0
    for _ in range(_MAX_PAGES):
        page = gateway.call(
            "chat.history", sessionKey=key, limit=_PAGE_MESSAGES, maxChars=_MESSAGE_CHARS, offset=offset
        )
        messages[:0] = objects_in(page.get("messages"))
        offset = count(page.get("nextOffset")) or 0
        if not (page.get("hasMore") and offset):
            break
    return messages


def _gauge(row: Json, messages: list[Json]) -> Gauge:
    """`contextTokens` is the size of the window, not what is in it."""
    window = window_override() or count(row.get("contextTokens"))
    usages = (object_at(message, "usage") for message in messages)
    fills = (
        sum(count(usage.get(kind)) or 0 for kind in ("input", "cacheRead", "cacheWrite")) for usage in usages
    )
    return Gauge(
        fill=None if row.get("totalTokensFresh") is False else count(row.get("totalTokens")),
        floor=next(filter(None, fills), None),
        compacts_at=window and max(window - _RESERVE_TOKENS, window // 2),
    )
