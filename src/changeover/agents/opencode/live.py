"""What the two ends of a session show."""

import os
import time
from functools import lru_cache

from changeover.agents.engine.observations import Observation
from changeover.agents.engine.settings import parse_jsonc
from changeover.agents.opencode import waiting
from changeover.agents.opencode.conversation import ends_turn
from changeover.agents.opencode.failures import parse_failure
from changeover.agents.opencode.store import is_database, store_of
from changeover.agents.protocols import Live
from changeover.core.gauge import Gauge, window_override
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.fastpath.values import count, epoch_seconds, object_at, parse_object
from changeover.state.layout import absolute
from changeover.system.files import read_bytes, read_text
from changeover.system.stored import Json

_LONGEST_REPLY_TOKENS, _RESERVED_TOKENS = 32_000, 20_000
# The first is the one that OpenCode creates (1.19.5).
_CONFIG_FILES = ("opencode.jsonc", "opencode.json")


def observe(session: Session) -> Observation:
    store = store_of(session)
    last: Json = {}
    failed: Json = {}
    reply: Json = {}
    for header in store.headers(session, newest_first=True):
        last = last or header
        failed = failed or (header if header.get("error") else {})
        if _fill(header):
            reply = header
            break
    first = next(filter(_fill, store.headers(session, newest_first=False)), {}) if reply else {}
    gauge = Gauge(
        # A summary's count is that of the context that it replaced.
        fill=None if reply.get("summary") is True else _fill(reply),
        floor=_fill(first),
        compacts_at=compacts_at(reply) if reply else None,
    )
    reading = Reading(
        source="transcript",
        replied_at=_time(reply),
        model_id=f"{reply.get('providerID')}/{reply.get('modelID')}" if reply else None,
    )
    wait = waiting.current_wait(session) if is_database(session.path) else None
    if wait and time.time() >= wait.certain_at:
        return Observation(gauge=gauge, reading=reading, idle=False, stalled=True).ending_in(wait.failure)
    error = object_at(failed, "error")
    failure = parse_failure(error, _time(failed) or 0, failed.get("providerID")) if error else None
    return Observation(gauge=gauge, reading=reading, idle=ends_turn(last) if last else None).ending_in(
        failure
    )


def compacts_at(reply: Json) -> int | None:
    """The fill at which OpenCode compacts. No session records it, so it comes from the model's limits."""
    model = (str(reply.get("providerID")), "models", str(reply.get("modelID")), "limit")
    limit = _limit(model, _folder("XDG_CONFIG_HOME", "~/.config"), _folder("XDG_CACHE_HOME", "~/.cache"))
    output = min(count(limit.get("output")) or _LONGEST_REPLY_TOKENS, _LONGEST_REPLY_TOKENS)
    if not window_override() and (most_input := count(limit.get("input"))):
        return count(most_input - min(_RESERVED_TOKENS, output))
    return count((window_override() or count(limit.get("context")) or 0) - output)


@lru_cache
def _limit(model: tuple[str, ...], config: str, cache: str) -> Json:
    """The user's own figures, or else those in OpenCode's copy of its catalogue."""
    for name in _CONFIG_FILES:
        settings = parse_jsonc(read_text(os.path.join(config, name)) or "")
        if given := object_at(settings, "provider", *model):
            return given
    return object_at(parse_object(read_bytes(os.path.join(cache, "models.json")) or b""), *model)


def _folder(variable: str, default: str) -> str:
    return os.path.join(absolute(os.environ.get(variable) or default), "opencode")


def _fill(header: Json) -> int | None:
    """`input` leaves the cache out, and the session's own figures are lifetime sums."""
    tokens, cache = object_at(header, "tokens"), object_at(header, "tokens", "cache")
    shares = (tokens.get("input"), tokens.get("output"), cache.get("read"), cache.get("write"))
    return count(tokens.get("total")) or sum(count(share) or 0 for share in shares) or None


def _time(header: Json) -> float | None:
    times = object_at(header, "time")
    return epoch_seconds(times.get("completed") or times.get("created"))


LIVE = Live(observe=observe)
