"""A running Claude Code: its hook and status-line payloads, and the two ends of its transcript."""

from __future__ import annotations

import os
import time

from msgspec.structs import replace

from changeover.agents.engine import hook_protocol
from changeover.agents.engine.fields import count, epoch_seconds, number, object_at, objects_in, text
from changeover.agents.engine.hook_protocol import render_answer
from changeover.agents.engine.signals import HookEvent, Observation, StatusEvent
from changeover.agents.protocols import Live
from changeover.core.gauge import Gauge, window_override
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.core.windows import FIVE_HOURS, WEEK, Window
from changeover.system.fastjson import Json
from changeover.system.jsonl import first_records, last_records

# Tools that edit files or run commands: the only ones that a guard holds back.
ACTING_TOOLS = ("Bash", "PowerShell", "Edit", "MultiEdit", "Write", "NotebookEdit")

_WINDOW_LENGTHS = {"five_hour": FIVE_HOURS, "seven_day": WEEK}
_FILL_FIELDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_SMALL_CONTEXT, _LARGE_CONTEXT = 200_000, 1_000_000
# The 5.x models hold a million tokens but compact within 400K, less this buffer (2.1.358).
_COMPACTION_WINDOW, _COMPACTION_BUFFER = 400_000, 33_000
# The prompt hook also fires for these, which no person typed.
_MACHINE_PROMPTS = (
    "<task-notification>",
    "<teammate-message",
    "<system-reminder>",
    "<channel ",
    "Your claude.ai usage limit has reset.",
)


def parse_hook(payload: Json) -> HookEvent | None:
    event = None if _is_foreign(payload) else hook_protocol.parse_event("claude", payload)
    if event is None:
        return None
    if event.failed:
        from changeover.agents.claude.failures import parse_failure

        error = {"message": {"content": payload.get("last_assistant_message")}}
        event = replace(event, refusal=parse_failure(error, time.time()).refusal)
    mode, tasks = payload.get("permission_mode"), payload.get("background_tasks")
    running = [str(task.get("id")) for task in objects_in(tasks) if task.get("status") == "running"]
    return replace(
        event,
        prompt=event.prompt and without_paste_tags(event.prompt),
        portable=event.kind == "prompt" and _is_portable(event, payload.get("prompt_id")),
        acts=payload.get("tool_name") in ACTING_TOOLS,
        output=text(object_at(payload, "tool_response").get("stdout")) or text(payload.get("error")),
        background=None if tasks is None else running,
        read_only=None if mode is None else mode == "plan",
    )


def parse_status(payload: Json, now: float) -> StatusEvent | None:
    session = hook_protocol.session_in("claude", payload)
    if session is None or _is_foreign(payload):
        return None
    seen = observe(session)
    context = object_at(payload, "context_window")
    fill = _fill(object_at(context, "current_usage")) or seen.gauge.fill
    window = _stated_window(context, fill, text(object_at(payload, "model").get("id")))
    gauge = replace(seen.gauge, fill=fill, compacts_at=_compacts_at(window) or seen.gauge.compacts_at)
    windows = parse_windows(object_at(payload, "rate_limits"), "used_percentage", "resets_at", now)
    reading = replace(seen.reading, source="hook", windows=windows)
    folder = text(payload.get("cwd")) or text(object_at(payload, "workspace").get("current_dir"))
    return StatusEvent(session=session, folder=folder, observation=Observation(gauge=gauge, reading=reading))


def parse_windows(limits: Json, used_key: str, reset_key: str, now: float, scale: int = 1) -> list[Window]:
    """The status line, the stream and the usage query name the same windows, each in its own units."""
    windows = []
    for key in limits:
        span, scope = "_".join(key.split("_")[:2]), "_".join(key.split("_")[2:])
        used = number(object_at(limits, key).get(used_key))
        if span in _WINDOW_LENGTHS and used is not None:
            window = Window(
                length_seconds=_WINDOW_LENGTHS[span],
                used_percent=round(used * scale, 2),
                seen_at=now,
                resets_at=epoch_seconds(limits[key].get(reset_key)),
                scope=scope or None,
            )
            windows.append(window)
    return windows


def observe(session: Session) -> Observation:
    first = next(filter(_reply_fill, first_records(session.path, b'"assistant"')), {})
    fill, error, reply = None, None, {}
    for record in last_records(session.path, b'"assistant"', b'"compact_boundary"'):
        if record.get("isSidechain"):
            continue
        if record.get("subtype") == "compact_boundary":
            fill = count(object_at(record, "compactMetadata").get("postTokens"))
            break
        if record.get("isApiErrorMessage"):
            error = error or record
        elif fill := _reply_fill(record):
            reply = record
            break
    model_id = text(object_at(reply or first, "message").get("model"))
    reading = Reading(
        source="transcript", replied_at=epoch_seconds(reply.get("timestamp")), model_id=model_id
    )
    failure = None
    if error:
        from changeover.agents.claude.failures import parse_failure

        failure = parse_failure(error, os.path.getmtime(session.path))
    compacts_at = _compacts_at(_assumed_window(model_id, fill))
    return Observation(
        gauge=Gauge(fill=fill, floor=_reply_fill(first), compacts_at=compacts_at), reading=reading
    ).ending_in(failure)


def without_paste_tags(prompt: str) -> str:
    """Claude Code puts each paste between tags, and those on lines of their own (2.1.358)."""
    typed, *pastes = prompt.split('<pasted_content id="')
    for paste in pastes:
        paste_id, _, rest = paste.partition('">\n')
        content, closed, after = rest.partition(f'\n</pasted_content id="{paste_id}">')
        if not closed:
            return prompt
        typed, after = typed.removesuffix("\n\n"), after.removeprefix("\n\n")
        # The tags hide whether a line break stood there. Words must not run together.
        typed += content if not typed or typed[-1].isspace() else f"\n{content}"
        typed += after if not after or after[0].isspace() else f"\n{after}"
    return typed


def _is_foreign(payload: Json) -> bool:
    """Grok Build and Cursor run Claude Code's hooks too, with payloads that look much the same."""
    return "hookEventName" in payload or "cursor_version" in payload or "GROK_HOOK_EVENT" in os.environ


def _is_portable(event: HookEvent, prompt_id: object) -> bool:
    prompt = event.prompt or ""
    if prompt.lstrip().startswith(_MACHINE_PROMPTS) or not hook_protocol.is_whole_as_text(prompt):
        return False
    # A prompt typed mid-turn comes with the id of the turn under way (2.1.358).
    users = (record for record in last_records(event.session.path, b'"user"') if record.get("type") == "user")
    return prompt_id is None or next(users, {}).get("promptId") != prompt_id


def _reply_fill(record: Json) -> int | None:
    message = object_at(record, "message")
    if (
        record.get("type") != "assistant"
        or record.get("isSidechain")
        or message.get("model") == "<synthetic>"
    ):
        return None
    return _fill(object_at(message, "usage"))


def _fill(usage: Json) -> int | None:
    # With an advisor, the totals sum several requests over the same context.
    messages = [step for step in objects_in(usage.get("iterations")) if step.get("type") == "message"]
    return sum(count((messages or [usage])[-1].get(field)) or 0 for field in _FILL_FIELDS) or None


def _assumed_window(model_id: str | None, fill: int | None, size: int | None = None) -> int | None:
    """The size within which Claude Code compacts, as far as the model's name tells."""
    if model_id is None and size is None:
        return None
    model_id = model_id or ""
    generation = next((part for part in model_id.split("-") if part.isdecimal()), "0")
    is_recent = model_id.startswith("claude-") and int(generation) >= 5
    size = size or (_LARGE_CONTEXT if is_recent or "[1m]" in model_id else _SMALL_CONTEXT)
    chosen = os.environ.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "")
    window = min(size, int(chosen) if chosen.isdecimal() else _COMPACTION_WINDOW if is_recent else size)
    # A fill above the window proves the window wrong.
    return _LARGE_CONTEXT if fill and fill > window else window


def _stated_window(context: Json, fill: int | None, model_id: str | None) -> int | None:
    """`used_percentage` is measured against the compaction window, so it tells which window holds."""
    size, percent = count(context.get("context_window_size")), number(context.get("used_percentage"))
    assumed = _assumed_window(model_id, fill, size)
    if not (fill and size and assumed and percent) or fill > size:
        return assumed
    for window in (assumed, size, min(size, _COMPACTION_WINDOW)):
        if abs(100 * fill / window - percent) <= 1:
            return window
    return min(size, int(round(100 * fill / percent, -4))) if 10 <= percent < 100 else assumed


def _compacts_at(window: int | None) -> int | None:
    window = window_override() or window
    return window and max(window - _COMPACTION_BUFFER, window // 2)


LIVE = Live(parse_hook=parse_hook, render_answer=render_answer, parse_status=parse_status, observe=observe)
