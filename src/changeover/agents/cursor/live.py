"""A running Cursor: its hook and status-line payloads."""

import os

from msgspec.structs import replace

from changeover.agents.cursor.transcript import READER
from changeover.agents.engine import hook_protocol
from changeover.agents.engine.hook_events import Answer, HookEvent, HookKind, StatusEvent
from changeover.agents.engine.tables import HookFields, Table
from changeover.agents.protocols import Live
from changeover.core.gauge import Gauge, window_override
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import first_records
from changeover.fastpath.values import count, number, object_at, objects_in, parse_object, text
from changeover.system.stored import Json

# Events that grant a permission are left out: an empty answer to one might override the user's own rules.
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
        portable=is_text and READER.observe(session).idle is not False,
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
    seen = replace(READER.observe(session), gauge=gauge)
    return StatusEvent(session=session, folder=text(payload.get("cwd")), observation=seen)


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
    observe=READER.observe,
)
