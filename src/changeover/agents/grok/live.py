"""A running Grok Build: its hook and status-line payloads, and the end of its session."""

import os

from msgspec.structs import replace

from changeover.agents.engine import hook_protocol
from changeover.agents.engine.failures import classify
from changeover.agents.engine.hook_events import HookEvent, StatusEvent
from changeover.agents.engine.hook_protocol import render_answer
from changeover.agents.engine.observations import Observation
from changeover.agents.engine.tables import HookFields, Table
from changeover.agents.grok import files
from changeover.agents.grok.files import Update
from changeover.agents.grok.gauge import compaction_point, measure
from changeover.agents.protocols import Live
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.core.windows import DAY, WEEK, Window
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import count, epoch_seconds, number, object_at, objects_in, text
from changeover.system.stored import Json

ACTING_TOOLS = ("run_terminal_command", "search_replace", "write")
# Holds the id of a session whose launch put the shared memory into its system prompt.
BRIEFED_VARIABLE = "CHANGEOVER_GROK_BRIEFED"

_REPLIES = ("agent_message_chunk", "agent_thought_chunk", "tool_call")
_STEPS = (*_REPLIES, "user_message_chunk", "turn_completed", "retry_state")
_LOG_LIMIT_BYTES = 256 << 10


def parse_hook(payload: Json) -> HookEvent | None:
    name = payload.get("hook_event_name")
    # Stop fires once more at shutdown.
    if "hookEventName" not in payload or (name == "Stop" and payload.get("reason") != "end_turn"):
        return None
    if name == "PostCompact":
        payload = payload | {"hook_event_name": "SessionStart", "source": "compact"}
    event = hook_protocol.parse_event("grok", payload)
    if event is None:
        return None
    is_wake_up = str(payload.get("promptId")).startswith("task-completed-")
    is_typed = not (is_wake_up or (event.prompt or "").startswith("<system-reminder>"))
    tasks = payload.get("backgroundTasks")
    return replace(
        event,
        from_subagent="subagentType" in payload,
        hears_context=name in ("PreToolUse", "PostToolUse"),
        is_new=payload.get("source") == "new" and os.environ.get(BRIEFED_VARIABLE) != event.session.id,
        portable=is_typed and hook_protocol.is_whole_as_text(event.prompt),
        acts=payload.get("toolName") in ACTING_TOOLS,
        output=text(object_at(payload, "toolResult").get("output_for_prompt")),
        background=None if tasks is None else [str(task.get("id")) for task in objects_in(tasks)],
    )


def parse_status(payload: Json, now: float) -> StatusEvent | None:
    session = hook_protocol.session_in("grok", payload)
    if session is None:
        return None
    seen, context = observe(session), object_at(payload, "context_window")
    stated = compaction_point(
        context.get("context_window_size"), context.get("auto_compact_threshold_percent")
    )
    gauge = replace(
        seen.gauge,
        fill=count(context.get("context_tokens")) or seen.gauge.fill,
        compacts_at=stated or seen.gauge.compacts_at,
    )
    return StatusEvent(
        session=session, folder=text(payload.get("cwd")), observation=replace(seen, gauge=gauge)
    )


def observe(session: Session) -> Observation:
    last, error, replied_at = _ending(session.path)
    windows = logged_windows(files.in_home(session.path, "logs", "unified.jsonl"))
    reading = Reading(source="transcript", windows=windows, replied_at=replied_at)
    failure = None
    if error:
        at = error.at or os.path.getmtime(session.path)
        failure = classify(_error_text(error) or "", at)
    idle = last and last.kind == "turn_completed"
    if idle and _has_background_task(session.path):
        idle = None
    return replace(measure(session.path), reading=reading, idle=idle).ending_in(failure)


def logged_windows(log: str) -> list[Window]:
    """The allowance of a grok.com login, as the interface last fetched it."""
    record = next(last_records(log, b'"billing: fetched credits config"', limit_bytes=_LOG_LIMIT_BYTES), {})
    config = object_at(record, "ctx", "config")
    period = object_at(config, "currentPeriod")
    used, seen_at = number(config.get("creditUsagePercent")), epoch_seconds(record.get("ts"))
    if used is None or seen_at is None:
        return []
    length = 30 * DAY if "MONTH" in str(period.get("type")) else WEEK
    resets_at = epoch_seconds(period.get("end"))
    return [Window(length_seconds=length, used_percent=used, seen_at=seen_at, resets_at=resets_at)]


def _ending(path: str) -> tuple[Update | None, Update | None, float | None]:
    """The last step, the latest error that no reply has followed, and the time of the last reply."""
    last = error = None
    is_same_turn = True
    for update in files.updates(last_records(path, *(f'"{kind}"'.encode() for kind in _STEPS))):
        if update.kind not in _STEPS:
            continue
        last = last or update
        if update.kind in _REPLIES and not object_at(update.body, "_meta").get("bash_mode"):
            return last, error, update.at
        if update.kind == "user_message_chunk" and error:
            is_same_turn = False
        # Grok writes each failure twice. The earlier record is always used, so that it counts as one refusal.
        elif is_same_turn and _error_text(update):
            error = update
    return last, error, None


def _error_text(update: Update) -> str | None:
    body = update.body
    if update.kind == "retry_state" and body.get("type") != "retrying":
        return text(body.get("message")) or text(body.get("reason"))
    return text(body.get("agent_result")) if body.get("stop_reason") in ("error", "rate_limit") else None


def _has_background_task(path: str) -> bool:
    tasks = objects_in(files.latest(path, "background_tasks")[0].get("tasks"))
    return any(task.get("status") == "running" for task in tasks)


LIVE = Live(
    table=Table(hooks=HookFields(events={"PreToolUse": "before_tool"}, subagent="subagentType")),
    parse_hook=parse_hook,
    render_answer=render_answer,
    parse_status=parse_status,
    observe=observe,
)
