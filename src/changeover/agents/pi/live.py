"""A running pi: the events that our extension sends."""

from msgspec.structs import replace

from changeover.agents.engine import hook_protocol
from changeover.agents.engine.hook_events import HookEvent
from changeover.agents.engine.tables import HookFields, Table
from changeover.agents.pi.transcript import READER
from changeover.agents.protocols import Live
from changeover.fastpath.values import text
from changeover.system.stored import Json


def _parse_hook(payload: Json) -> HookEvent | None:
    event = hook_protocol.parse_event("pi", payload)
    return event and replace(
        event,
        portable=payload.get("portable") is True and hook_protocol.is_whole_as_text(event.prompt),
        acts=payload.get("tool_name") in ("bash", "powershell", "edit", "write"),
        output=text(payload.get("tool_response")),
    )


LIVE = Live(
    parse_hook=_parse_hook,
    render_answer=hook_protocol.render_answer,
    observe=READER.observe,
    table=Table(hooks=HookFields(events={"PreToolUse": "before_tool", "PostToolUse": "after_tool"})),
)
