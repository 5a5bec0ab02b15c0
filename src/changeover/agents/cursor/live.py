"""A running Cursor: its hook and status-line payloads, and the end of its transcript."""

import os

from msgspec.structs import replace

from changeover.agents.engine import hook_protocol
from changeover.agents.engine.failures import classify
from changeover.agents.engine.fields import count, number, object_at, objects_in, text
from changeover.agents.engine.signals import Answer, HookEvent, HookKind, Observation, StatusEvent
from changeover.agents.engine.tables import HookFields, Table
from changeover.agents.protocols import Live
from changeover.core.gauge import Gauge, window_override
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import first_records, last_records
from changeover.fastpath.values import parse_object
from changeover.system.stored import Json

# None that grants a permission: there, saying nothing is not known to leave the user's rules in force.
EVENTS: dict[str, HookKind] = {
    "sessionStart": "session_start",
    "beforeSubmitPrompt": "prompt",
    "postToolUse": "after_tool",
    "stop": "turn_end",
}
_NEARBY_BYTES = 1 << 20


def parse_hook(payload: Json) -> HookEvent | None:
    name, session_id = text(payload.get("hook_event_name")) or "", text(payload.get("conversation_id"))
    if name not in EVENTS or session_id is None or "cursor_version" not in payload:
        return None
    session = Session(agent="cursor", id=session_id, path=text(payload.get("transcript_path")) or "")
    prompt, result = text(payload.get("prompt")), text(payload.get("tool_output"))
    has_files = any(item.get("type") != "rule" for item in objects_in(payload.get("attachments")))
    is_text = hook_protocol.is_whole_as_text(prompt) and not has_files
    output = parse_object((result or "").encode("utf-8", "replace")) or {}
    return HookEvent(
        kind=EVENTS[name],
        name=name,
        session=session,
        folder=_folder(payload.get("workspace_roots")),
        from_subagent=os.path.basename(os.path.dirname(session.path)) == "subagents",
        hears_context=name in ("sessionStart", "postToolUse"),
        is_new=name == "sessionStart",
        prompt=prompt,
        portable=is_text and observe(session).idle is not False,
        command=text(object_at(payload, "tool_input").get("command")),
        output=text(output.get("stdout")) or text(output.get("output")) or result,
        failed=payload.get("status") == "error",
    )


def render_answer(event: HookEvent, answer: Answer) -> Json:
    """Cursor shows the user a message only when it stops a prompt."""
    if answer.block and event.kind == "prompt":
        return {"continue": False, "user_message": answer.block}
    return {"additional_context": answer.context} if answer.context else {}


def parse_status(payload: Json, now: float) -> StatusEvent | None:
    session = hook_protocol.session_in("cursor", payload)
    if session is None:
        return None
    context = object_at(payload, "context_window")
    size, percent = count(context.get("context_window_size")), number(context.get("used_percentage"))
    fill = count(size * percent / 100) if size and percent else count(context.get("total_input_tokens"))
    gauge = Gauge(
        fill=fill, floor=fill if _has_just_begun(session) else None, compacts_at=window_override() or size
    )
    seen = replace(observe(session), gauge=gauge)
    return StatusEvent(session=session, folder=text(payload.get("cwd")), observation=seen)


def observe(session: Session) -> Observation:
    """The transcript has neither token counts nor times, so its last record is as old as the file."""
    last = next(last_records(session.path, b'"role"', b'"turn_ended"', limit_bytes=_NEARBY_BYTES), None)
    if last is None:
        return Observation()
    written_at, has_ended = os.path.getmtime(session.path), last.get("type") == "turn_ended"
    reading, failure = Reading(source="transcript"), None
    if has_ended and (error := text(last.get("error"))):
        failure = classify(error, written_at)
    elif last.get("role") == "assistant" or last.get("status") == "success":
        reading = replace(reading, replied_at=written_at)
    return Observation(reading=reading, idle=has_ended or is_answer(last)).ending_in(failure)


def is_answer(record: Json) -> bool:
    """A reply that calls no tool ends its turn. Older releases write no other sign of that."""
    blocks = objects_in(object_at(record, "message").get("content"))
    return record.get("role") == "assistant" and all(block.get("type") != "tool_use" for block in blocks)


def _has_just_begun(session: Session) -> bool:
    replies = first_records(session.path, b'"assistant"', limit_bytes=_NEARBY_BYTES)
    next(replies, None)
    return os.path.isfile(session.path) and next(replies, None) is None


def _folder(roots: object) -> str | None:
    root = text(roots[0]) if isinstance(roots, list) and roots else None
    return root[1:] if root and root[0] == "/" and root[2:3] == ":" else root  # `/c:/…` on Windows


LIVE = Live(
    table=Table(
        hooks=HookFields(
            events={"postToolUse": "after_tool"}, session_id="conversation_id", folder="workspace_roots"
        )
    ),
    parse_hook=parse_hook,
    render_answer=render_answer,
    parse_status=parse_status,
    observe=observe,
)
