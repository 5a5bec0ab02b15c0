"""A session's messages as events. There is one message for each prompt, and one for each model call."""

from collections.abc import Iterator

from changeover.agents.fields import epoch_seconds, object_at, objects_in, text
from changeover.agents.opencode.store import store_of
from changeover.agents.opencode.tools import tool_events
from changeover.agents.protocols import Json
from changeover.events import Event, Prompt, Reply, Skipped, Summary, TurnEnd
from changeover.tasks import Session


def read_events(session: Session) -> Iterator[Event]:
    store = store_of(session)
    rules = objects_in(store.details(session).get("permission"))
    is_headless = any(rule.get("permission") == "question" for rule in rules)
    busy_until, last_words, replayed = 0.0, "", None
    for header, parts in store.messages(session):
        times = object_at(header, "time")
        at, words = epoch_seconds(times.get("created")), _words(parts)
        if damaged := parts.count({}) + (header.get("role") not in ("user", "assistant")):
            yield Skipped(damaged)
        if header.get("role") == "assistant":
            busy_until = epoch_seconds(times.get("completed")) or 0
            yield from _assistant_events(header, parts, at)
        elif any(part.get("type") == "compaction" and part.get("overflow") for part in parts):
            replayed = last_words  # after an overflow, OpenCode sends the prompt again by itself
        elif header.get("role") == "user" and words:
            if words != replayed:
                typed = _unquoted(words) if is_headless else words
                yield Prompt(typed, at, "queued" if at and at < busy_until else "typed")
            last_words, replayed = words, None


def ends_turn(header: Json) -> bool:
    is_final = header.get("finish") not in (None, "tool-calls", "unknown") and not header.get("summary")
    return header.get("role") == "assistant" and bool(header.get("error") or is_final)


def _assistant_events(header: Json, parts: list[Json], at: float | None) -> Iterator[Event]:
    error = object_at(header, "error")
    if header.get("summary") is True:
        if not error and (summary := _words(parts)):
            yield Summary(summary)
    else:
        for part in parts:
            if part.get("type") == "tool":
                yield from tool_events(part, text(object_at(header, "path").get("cwd")))
            elif words := _words([part]).strip():
                yield Reply(words, at)
    if error.get("name") == "MessageAbortedError":
        yield TurnEnd("interrupted")
    elif error:
        yield TurnEnd("failed", text(object_at(error, "data").get("message")) or text(error.get("name")))
    elif ends_turn(header):
        yield TurnEnd("answered")


def _words(parts: list[Json]) -> str:
    """Synthetic text is OpenCode's own: attached files, reminders, the nudge after a compaction."""
    own = (p for p in parts if p.get("type") == "text" and not (p.get("synthetic") or p.get("ignored")))
    return "\n\n".join(filter(None, (text(part.get("text")) for part in own)))


def _unquoted(words: str) -> str:
    """`opencode run` puts quotes round an argument that has a space in it."""
    inner = words[1:-1]
    is_quoted = words[0] == words[-1] == '"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_quoted else words
