"""What the two ends of a session show."""

import time

from changeover.agents.engine.observations import Observation
from changeover.agents.opencode import context, waiting
from changeover.agents.opencode.conversation import ends_turn
from changeover.agents.opencode.failures import parse_failure
from changeover.agents.opencode.store import is_database, store_of
from changeover.agents.protocols import Live
from changeover.core.gauge import Gauge
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.fastpath.values import count, epoch_seconds, object_at
from changeover.system.stored import Json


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
        compacts_at=context.compacts_at(reply) if reply else None,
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


def _fill(header: Json) -> int | None:
    """`input` leaves the cache out, and the session's own figures are lifetime sums."""
    tokens, cache = object_at(header, "tokens"), object_at(header, "tokens", "cache")
    shares = (tokens.get("input"), tokens.get("output"), cache.get("read"), cache.get("write"))
    return count(tokens.get("total")) or sum(count(share) or 0 for share in shares) or None


def _time(header: Json) -> float | None:
    times = object_at(header, "time")
    return epoch_seconds(times.get("completed") or times.get("created"))


LIVE = Live(observe=observe)
