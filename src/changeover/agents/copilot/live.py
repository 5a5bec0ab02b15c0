"""A running Copilot CLI: its hooks, and what the two ends of its log show."""

import os
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from changeover.agents.copilot import AGENT
from changeover.agents.engine import hook_protocol
from changeover.agents.engine.failures import classify
from changeover.agents.engine.fields import count, epoch_seconds, object_at, text
from changeover.agents.engine.signals import Answer, Failure, HookEvent, Observation
from changeover.agents.protocols import Live
from changeover.core.gauge import Gauge, window_override
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.system.fastjson import Json
from changeover.system.jsonl import first_records, last_records

# The default of `backgroundCompactionThreshold` in Copilot's SDK.
_COMPACTS_AT_SHARE = 0.8
_USAGE, _COMPACTION = "session.usage_record", "session.compaction_complete"


def _parse_hook(payload: Json) -> HookEvent | None:
    event = hook_protocol.parse_event(AGENT.name, payload)
    if event is None:
        return None
    # Most payloads name no log, and a subagent's has a session id of its own.
    session_id = text(payload.get("parent_agent_id")) or event.session.id
    path = os.path.join(AGENT.home(), "session-state", session_id, "events.jsonl")
    session, prompt = Session(agent=AGENT.name, id=session_id, path=path), event.prompt or ""
    is_typed_text = hook_protocol.is_whole_as_text(prompt) and not ("[📷" in prompt or "<system_" in prompt)
    return replace(
        event,
        session=session,
        is_new=payload.get("source") == "new",
        portable=is_typed_text and _is_idle(path),
        acts=payload.get("tool_name") in ("Bash", "Edit", "Write"),
        output=text(object_at(payload, "tool_result").get("text_result_for_llm")),
    )


def _render_answer(event: HookEvent, answer: Answer) -> Json:
    """Copilot ignores context that is nested as Claude Code wants it, and shows no message."""
    if answer.block:
        return hook_protocol.render_answer(event, answer)
    return {"additionalContext": answer.context} if answer.context else {}


def _observe(session: Session) -> Observation:
    path = session.path
    first = next(_usages(first_records(path, _USAGE.encode())), {})
    latest = next(_usages(last_records(path, _USAGE.encode(), _COMPACTION.encode())), {})
    window = window_override() or count(latest.get("maxPromptTokens") or first.get("maxPromptTokens"))
    gauge = Gauge(
        fill=count(latest.get("inputTokens") or latest.get("postCompactionTokens")),
        floor=count(first.get("inputTokens")),
        compacts_at=window and int(window * _COMPACTS_AT_SHARE),
    )
    reply, ending = _last(path, "assistant.message"), _last(path, "assistant.message", "session.error")
    model_id = text(object_at(reply, "data").get("model"))
    reading = Reading(replied_at=epoch_seconds(reply.get("timestamp")), model_id=model_id)
    return Observation(gauge=gauge, reading=reading, idle=_is_idle(path)).ending_in(_failure(ending))


def _usages(records: Iterable[Json]) -> Iterator[Json]:
    """The token counts of the main conversation, and not those of subagents or of calls on the side."""
    for record in records:
        data, usage = object_at(record, "data"), object_at(record, "data", "usage")
        if record.get("type") == _USAGE and usage.get("interactionType") == "conversation-agent":
            yield usage
        elif record.get("type") == _COMPACTION and data.get("success") and not record.get("agentId"):
            yield data


def _last(path: str, *types: str) -> Json:
    records = last_records(path, *(f'"{name}"'.encode() for name in types))
    return next(
        (record for record in records if record.get("type") in types and not record.get("agentId")), {}
    )


def _is_idle(path: str) -> bool:
    last = _last(path, "user.message", "assistant.message", "session.error", "abort", "session.shutdown")
    return last.get("type") != "user.message" and not object_at(last, "data").get("toolRequests")


def _failure(record: Json) -> Failure | None:
    data, at = object_at(record, "data"), epoch_seconds(record.get("timestamp"))
    if record.get("type") != "session.error" or at is None:
        return None
    message = " ".join(filter(None, (text(data.get("message")), text(data.get("errorCode")))))
    is_spent = data.get("errorType") == "quota" or data.get("errorCode") == "user_weekly_rate_limited"
    return classify(message, at, status=count(data.get("statusCode")), kind="limit" if is_spent else None)


LIVE = Live(parse_hook=_parse_hook, render_answer=_render_answer, observe=_observe)
