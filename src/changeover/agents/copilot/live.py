"""A running Copilot CLI: its hooks, and what the two ends of its log show."""

import os

from msgspec.structs import replace

from changeover.agents.copilot import AGENT
from changeover.agents.engine import hook_protocol
from changeover.agents.engine.failures import classify
from changeover.agents.engine.fields import count, object_at, text
from changeover.agents.engine.observing import Observer
from changeover.agents.engine.signals import Answer, Failure, HookEvent
from changeover.agents.engine.tables import (
    Compaction,
    Condition,
    Ends,
    Finding,
    HookFields,
    Rule,
    Search,
    Table,
)
from changeover.agents.protocols import Live
from changeover.core.tasks import Session
from changeover.system.stored import Json


def _event(*types: str) -> Condition:
    """Matches these events of the main conversation. Those of subagents are in the same log."""
    return {"type": types, "agentId": [None]}


_USAGE: Condition = {**_event("session.usage_record"), "data.usage.interactionType": ["conversation-agent"]}
_TOKENS, _SIZE = "data.usage.inputTokens", "data.usage.maxPromptTokens"
_FIRST_COUNTS = Search(
    markers=['"session.usage_record"'], rules=[Rule(when=_USAGE, take={"floor": _TOKENS}, is_last=True)]
)
_LAST_COUNTS = Search(
    markers=['"session.usage_record"', '"session.compaction_complete"'],
    rules=[
        Rule(when=_USAGE, take={"fill": _TOKENS, "size": _SIZE}, is_last=True),
        Rule(
            when={**_event("session.compaction_complete"), "data.success": True},
            take={"fill": "data.postCompactionTokens"},
        ),
    ],
)
_REPLY: dict[Finding, str | bool] = {"replied_at": "timestamp", "model_id": "data.model"}
_LAST_OUTCOME = Search(
    markers=['"user.message"', '"assistant.message"', '"session.error"', '"abort"', '"session.shutdown"'],
    rules=[
        Rule(when=_event("user.message"), take={"idle": False}),
        Rule(when=_event("abort", "session.shutdown"), take={"idle": True}),
        Rule(when=_event("session.error"), take={"error": "data", "error_at": "timestamp", "idle": True}),
        Rule(
            when={**_event("assistant.message"), "data.toolRequests": True},
            take={**_REPLY, "idle": False},
            is_last=True,
        ),
        Rule(when=_event("assistant.message"), take={**_REPLY, "idle": True}, is_last=True),
    ],
)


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
        portable=is_typed_text and _OBSERVER.observe(session).idle is not False,
        acts=payload.get("tool_name") in ("Bash", "Edit", "Write"),
        output=text(object_at(payload, "tool_result").get("text_result_for_llm")),
    )


def _render_answer(event: HookEvent, answer: Answer) -> Json:
    """Copilot ignores context that is nested as Claude Code wants it, and shows no message."""
    if answer.block:
        return hook_protocol.render_answer(event, answer)
    return {"additionalContext": answer.context} if answer.context else {}


def _parse_failure(error: Json, at: float) -> Failure:
    message = " ".join(filter(None, (text(error.get("message")), text(error.get("errorCode")))))
    is_spent = error.get("errorType") == "quota" or error.get("errorCode") == "user_weekly_rate_limited"
    return classify(message, at, status=count(error.get("statusCode")), kind="limit" if is_spent else None)


_OBSERVER = Observer(
    ends=Ends(first=[_FIRST_COUNTS], last=[_LAST_COUNTS, _LAST_OUTCOME]),
    parse_failure=_parse_failure,
    # The share is the default of `backgroundCompactionThreshold` in Copilot's SDK.
    compaction=lambda model_id, size: Compaction(windows=[size] if size else [], share=0.8),
)
LIVE = Live(
    parse_hook=_parse_hook,
    render_answer=_render_answer,
    observe=_OBSERVER.observe,
    # The fast path cannot find the log from a payload, so it answers only the events of tools.
    table=Table(hooks=HookFields(events={"PreToolUse": "before_tool", "PostToolUse": "after_tool"})),
)
