"""A running Copilot CLI: its hooks."""

import os

from msgspec.structs import replace

from changeover.agents.copilot import AGENT
from changeover.agents.copilot.transcript import READER
from changeover.agents.engine import hook_protocol
from changeover.agents.engine.hook_events import Answer, HookEvent
from changeover.agents.engine.tables import HookFields, Table
from changeover.agents.protocols import Live
from changeover.core.tasks import Session
from changeover.fastpath.values import object_at, text
from changeover.system.stored import Json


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
        portable=is_typed_text and READER.observe(session).idle is not False,
        acts=payload.get("tool_name") in ("Bash", "Edit", "Write"),
        output=text(object_at(payload, "tool_result").get("text_result_for_llm")),
    )


def _render_answer(event: HookEvent, answer: Answer) -> Json:
    """Copilot ignores context that is nested as Claude Code wants it, and shows no message."""
    if answer.block:
        return hook_protocol.render_answer(event, answer)
    return {"additionalContext": answer.context} if answer.context else {}


LIVE = Live(
    parse_hook=_parse_hook,
    render_answer=_render_answer,
    observe=READER.observe,
    # The fast path cannot find the log from a payload, so it answers only the events of tools.
    table=Table(hooks=HookFields(events={"PreToolUse": "before_tool", "PostToolUse": "after_tool"})),
)
