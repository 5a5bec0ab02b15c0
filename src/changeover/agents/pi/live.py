"""A running pi: what our extension sends, and what the two ends of its session show."""

from msgspec.structs import replace

from changeover.agents.engine import hook_protocol
from changeover.agents.engine.failures import classify
from changeover.agents.engine.fields import count, epoch_seconds, object_at, text
from changeover.agents.engine.signals import HookEvent, Observation
from changeover.agents.engine.tables import HookFields, Table
from changeover.agents.protocols import Live
from changeover.core.gauge import Gauge, window_override
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import first_records, last_records
from changeover.system.stored import Json

# The default of pi's `compaction.reserveTokens`. A session does not say how large its model's window is.
_RESERVED_TOKENS = 16_384
_REPLIED = ("stop", "length", "toolUse")


def _parse_hook(payload: Json) -> HookEvent | None:
    event = hook_protocol.parse_event("pi", payload)
    return event and replace(
        event,
        portable=payload.get("portable") is True and hook_protocol.is_whole_as_text(event.prompt),
        acts=payload.get("tool_name") in ("bash", "powershell", "edit", "write"),
        output=text(payload.get("tool_response")),
    )


def _observe(session: Session) -> Observation:
    path, window = session.path, window_override()
    floors = (_fill(object_at(entry, "message")) for entry in first_records(path, b'"assistant"'))
    gauge = Gauge(
        fill=_latest_fill(path),
        floor=next(filter(None, floors), None),
        compacts_at=window and max(0, window - _RESERVED_TOKENS),
    )
    reply, ending = _last_message(path, *_REPLIED), _last_message(path, *_REPLIED, "error")
    at, error = epoch_seconds(ending.get("timestamp")), text(ending.get("errorMessage"))
    failure = classify(error, at, scope=_provider_prefix(ending)) if error and at else None
    model_id = (model := text(reply.get("model"))) and f"{_provider_prefix(reply) or ''}{model}"
    return Observation(
        gauge=gauge,
        reading=Reading(replied_at=epoch_seconds(reply.get("timestamp")), model_id=model_id),
        idle=_last_message(path).get("stopReason") not in (None, "toolUse"),
        # pi retries even a usage limit, for about 15 seconds.
        stalled=failure is not None and failure.kind == "limit",
    ).ending_in(failure)


def _provider_prefix(message: Json) -> str | None:
    """One provider's limit leaves the others that pi is logged in to."""
    provider = text(message.get("provider"))
    return provider and f"{provider.lower()}/"


def _last_message(path: str, *stop_reasons: str) -> Json:
    """The last message that ended for one of these reasons, or without any, the last of all."""
    messages = (object_at(entry, "message") for entry in last_records(path, b'"role"'))
    return next((m for m in messages if m and (not stop_reasons or m.get("stopReason") in stop_reasons)), {})


def _latest_fill(path: str) -> int | None:
    """After a compaction the fill is unknown until the next reply."""
    for entry in last_records(path, b'"assistant"', b'"compaction"'):
        if (fill := _fill(object_at(entry, "message"))) or entry.get("type") == "compaction":
            return fill
    return None


def _fill(message: Json) -> int | None:
    usage = object_at(message, "usage") if message.get("role") == "assistant" else {}
    return sum(count(usage.get(part)) or 0 for part in ("input", "cacheRead", "cacheWrite")) or None


LIVE = Live(
    parse_hook=_parse_hook,
    render_answer=hook_protocol.render_answer,
    observe=_observe,
    table=Table(hooks=HookFields(events={"PreToolUse": "before_tool", "PostToolUse": "after_tool"})),
)
