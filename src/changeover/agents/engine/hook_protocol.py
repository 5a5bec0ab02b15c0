"""The hook protocol that Claude Code introduced and other agents adopted."""

from changeover.agents.engine.hook_events import Answer, HookEvent, HookKind
from changeover.core.tasks import Session
from changeover.fastpath.values import object_at, text
from changeover.system.stored import Json

KINDS: dict[str, HookKind] = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "PostToolUseFailure": "after_tool",
    "Stop": "turn_end",
    "StopFailure": "turn_end",
    "SubagentStart": "subagent_start",
    "SubagentStop": "subagent_end",
}


def session_in(agent: str, payload: Json) -> Session | None:
    session_id = text(payload.get("session_id"))
    path = text(payload.get("transcript_path")) or ""
    return Session(agent=agent, id=session_id or path, path=path) if session_id or path else None


def parse_event(agent: str, payload: Json) -> HookEvent | None:
    """The fields that all these agents share. Each adapter adds what is its own."""
    name = text(payload.get("hook_event_name")) or ""
    kind, session = KINDS.get(name), session_in(agent, payload)
    if kind is None or session is None:
        return None
    source = payload.get("source")
    subagent = text(payload.get("agent_id"))
    return HookEvent(
        kind="compacted" if kind == "session_start" and source == "compact" else kind,
        name=name,
        session=session,
        folder=text(payload.get("cwd")),
        from_subagent=subagent is not None,
        subagent=subagent,
        # Context from Stop would start another turn.
        hears_context=kind in ("session_start", "prompt", "before_tool", "after_tool"),
        is_new=source in ("startup", "clear"),
        prompt=text(payload.get("prompt")),
        command=text(object_at(payload, "tool_input").get("command")),
        failed=name == "StopFailure",
    )


def is_whole_as_text(prompt: str | None) -> bool:
    """An image leaves only a placeholder in the text, and a slash command means nothing elsewhere."""
    first_word = (prompt or "").split(maxsplit=1)[:1]
    is_command = any(word.startswith("/") and "/" not in word[1:] for word in first_word)
    return bool(first_word) and not is_command and "[Image #" not in (prompt or "")


def render_answer(event: HookEvent, answer: Answer) -> Json:
    """Only these keys: for Codex, one that it does not know discards the whole answer."""
    output: Json = {"systemMessage": answer.message} if answer.message else {}
    specific: Json = {"additionalContext": answer.context} if answer.context else {}
    if answer.block and event.kind == "before_tool":
        specific = {"permissionDecision": "deny", "permissionDecisionReason": answer.block}
    elif answer.block:
        return {"decision": "block", "reason": answer.block}
    return output | {"hookSpecificOutput": {"hookEventName": event.name, **specific}} if specific else output
