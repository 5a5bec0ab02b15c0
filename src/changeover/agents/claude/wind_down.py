"""A limit with no error: Claude Code tells the model to wrap its turn up, and the replies stay 200.

The note to the model is a user record with a `usageLimitNote` (2.1.358).
"""

from itertools import takewhile

from msgspec.structs import replace

from changeover.agents.claude.records import WIND_DOWN_NOTES
from changeover.agents.engine.observations import Observation
from changeover.core.limits import Refusal
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import epoch_seconds, pick
from changeover.system.stored import Json

# A wrap-up is short, so its note is never far from the end.
_NEARBY_BYTES = 1 << 20


def with_wind_down(seen: Observation, path: str) -> Observation:
    """Say that the turn is being wound down, and once the wrap-up has been written, that it was refused."""
    notes = last_records(path, b'"usageLimitNote"', limit_bytes=_NEARBY_BYTES)
    note = next((note for note in notes if "usageLimitNote" in note and not note.get("isSidechain")), {})
    if seen.failure or note.get("usageLimitNote") not in WIND_DOWN_NOTES:
        return seen
    records = last_records(path, b'"user"', b'"assistant"', limit_bytes=_NEARBY_BYTES)
    messages = (r for r in records if r.get("type") in ("user", "assistant") and not r.get("isSidechain"))
    since = list(takewhile(lambda record: record != note, messages))
    if any(map(_leaves_the_turn, since)):
        return seen
    last = since[0] if since else {}
    is_over = pick(last, "message.stop_reason") == "end_turn" and pick(last, "message.content.type=text")
    ended_at = epoch_seconds(last.get("timestamp")) if is_over else None
    refusal = Refusal(at=ended_at) if ended_at else None
    return replace(seen, reading=replace(seen.reading, is_in_grace=True, refusal=refusal))


def _leaves_the_turn(record: Json) -> bool:
    """Whether a record is a new prompt, a command, an interruption, or Claude Code going on by itself."""
    if record.get("type") != "user" or pick(record, "message.content.type=tool_result"):
        return False
    return not record.get("isMeta") or "origin" in record
