"""OpenClaw's sessions. Finding one asks the gateway and keeps a copy; all else reads only the copy."""

import re
from collections.abc import Iterable, Iterator, Sequence

from changeover.agents.engine.conversation import ANSWERED, INTERRUPTED, Conversation, blocks_in, words_in
from changeover.agents.engine.own_transcripts import OwnTranscripts, keep, observe
from changeover.agents.engine.sessions import Wanted
from changeover.agents.engine.tools import Tool
from changeover.agents.openclaw import AGENT
from changeover.agents.openclaw.gateway import Gateway
from changeover.agents.protocols import Live
from changeover.core.events import Call, Event, TurnEnd
from changeover.core.gauge import Gauge, window_override
from changeover.core.tasks import Session
from changeover.fastpath.values import count, epoch_seconds, object_at, objects_in, text
from changeover.redaction.known_secrets import learn_secrets
from changeover.redaction.sources import labelled, may_disclose
from changeover.system.stored import Json

# The most that the gateway gives of a page, and of one message (2026.9.6).
_PAGE_MESSAGES, _MESSAGE_CHARS = 1000, 500_000
_MAX_PAGES = 20
# OpenClaw compacts when fewer tokens than this are left for the reply (2026.9.6).
_RESERVE_TOKENS = 20_000
# `isError` stays false when a command fails (2026.9.6).
_EXIT_NOTE = re.compile(r"\s*\(Command exited with code (\d+)\)\s*\Z")
_ENDINGS = {"stop": ANSWERED, "aborted": INTERRUPTED}
_TOOLS = {
    "exec": Tool("command", "command"),
    "read": Tool("read", "path"),
    "write": Tool("edit", "path"),
    "edit": Tool("edit", "path"),
    "web_fetch": Tool("web", "url"),
    "web_search": Tool("web", "query"),
}


class _Sessions(OwnTranscripts, frozen=True):
    def find_sessions(
        self, home: str, root: str | None, is_wanted: Wanted | None = None, other_roots: Sequence[str] = ()
    ) -> Iterator[Session]:
        """Its sessions belong to no worktree, so any of them will do for `root`."""
        gateway = Gateway(home)
        return (_copy(gateway, home, row) for row in gateway.sessions())

    def session_by_id(self, home: str, session_id: str) -> Session | None:
        gateway = Gateway(home)
        rows = (row for row in gateway.sessions() if session_id in (row["sessionId"], row["key"]))
        return next((_copy(gateway, home, row) for row in rows), None)


def events_in(messages: Iterable[Json], folder: str | None) -> Iterator[Event]:
    """Read the messages of `chat.history` as events."""
    return Conversation(_TOOLS, folder).read(messages, _read_message)


def _read_message(message: Json, conversation: Conversation) -> None:
    role, said, at = (
        message.get("role"),
        words_in(message.get("content")),
        epoch_seconds(message.get("timestamp")),
    )
    if role == "user" and said and _is_typed(message):
        conversation.begin_turn(said, at)
    elif role == "assistant" and message.get("stopReason") == "error":
        conversation.end_turn(TurnEnd("failed", text(message.get("errorMessage")) or said))
    elif role == "assistant":
        conversation.reply(said, at)
        for call in blocks_in(message.get("content"), "toolCall"):
            conversation.begin_call(str(call.get("id")), str(call.get("name")), object_at(call, "arguments"))
        if ending := _ENDINGS.get(str(message.get("stopReason"))):
            conversation.end_turn(ending)
    elif role == "toolResult":
        note = _EXIT_NOTE.search(said[-100:])
        exit_code = int(note[1]) if note else None
        conversation.end_call(
            str(message.get("toolCallId")),
            "failed" if exit_code or message.get("isError") else "ok",
            said.removesuffix(note[0]) if note else said,
            exit_code,
            "created" if object_at(message, "details").get("created") else "edited",
        )


def _is_typed(message: Json) -> bool:
    """Other sessions and OpenClaw itself also speak in the user's role."""
    return object_at(message, "provenance").get("kind") in (None, "external_user")


def _copy(gateway: Gateway, home: str, row: Json) -> Session:
    messages = _messages(gateway, row["key"])
    folder = text(gateway.agents().get(row.get("agentId"), {}).get("workspace"))
    events, changed_at = list(events_in(messages, folder)), epoch_seconds(row.get("updatedAt"))
    # The copy is redacted as it is written, and then no longer shows what the secrets were.
    calls = (event for event in reversed(events) if isinstance(event, Call))
    learn_secrets(labelled(call.subject, call.output) for call in calls if may_disclose(call.subject))
    return keep(AGENT.name, row["sessionId"], home, events, _gauge(row, messages), changed_at)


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


SESSIONS = _Sessions(AGENT.name)
LIVE = Live(observe=observe)
