"""A running Codex: its hook payloads, and the two ends of its rollout."""

from __future__ import annotations

import os

from msgspec.structs import replace

from changeover.agents.engine import hook_protocol
from changeover.agents.engine.fields import count, epoch_seconds, number, object_at, text
from changeover.agents.engine.hook_protocol import render_answer
from changeover.agents.engine.signals import HookEvent, Observation, StatusEvent
from changeover.agents.protocols import Live
from changeover.core.gauge import Gauge, window_override
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.core.windows import FIVE_HOURS, WEEK, Window
from changeover.system.fastjson import Json
from changeover.system.jsonl import first_records, last_records

MAIN_BUCKET = "codex"

_ACTING_TOOLS = ("Bash", "apply_patch", "write_stdin")
# Only for records too old to give a window's length.
_USUAL_LENGTHS = {"primary": FIVE_HOURS, "secondary": WEEK}
# The rollout reports 95% of the model's context, and Codex compacts at 90% of it (0.177.4).
_REPORTED_SHARE, _COMPACTION_SHARE = 0.95, 0.9
_TURN_MARKERS = (b'"task_started"', b'"task_complete"', b'"turn_aborted"')
_REPLY_MARKERS = (b'"token_usage_record"', b'"agent_message"', b'"type":"error"', b'"type": "error"')
# With an API key there are never any limits, so the search for them must end somewhere.
_MAX_COUNTS_SEARCHED = 6
_MAX_REWINDS = 100
_NEARBY_BYTES = 1 << 20


def parse_hook(payload: Json) -> HookEvent | None:
    event = hook_protocol.parse_event("codex", payload)
    if event is None:
        return None
    is_text = event.kind == "prompt" and hook_protocol.is_whole_as_text(event.prompt)
    rollout = text(payload.get("agent_transcript_path")) or event.session.path
    return replace(
        event,
        subagent=rollout if event.subagent and event.subagent in rollout else event.subagent,
        portable=is_text and _opens_turn(event.session),
        acts=payload.get("tool_name") in _ACTING_TOOLS,
        output=text(payload.get("tool_response")),
    )


def parse_status(payload: Json, now: float) -> StatusEvent | None:
    """Codex's status line takes no command."""
    return None


def observe(session: Session) -> Observation:
    info, windows, hidden_at = _latest_counts(session.path)
    reported = count(info.get("model_context_window"))
    size = window_override() or (reported and reported / _REPORTED_SHARE)
    gauge = Gauge(
        fill=_fill(info),
        floor=_floor(session.path) if info else None,
        compacts_at=round(size * _COMPACTION_SHARE) if size else None,
    )
    seen = _latest_outcome(session.path)
    return replace(seen, gauge=gauge, reading=replace(seen.reading, windows=windows, hidden_at=hidden_at))


def parse_windows(limits: Json, seen_at: float) -> list[Window]:
    """Both the rollout's spelling and the app server's."""
    windows = []
    for slot, usual_length in _USUAL_LENGTHS.items():
        given = object_at(limits, slot)
        used = number(given.get("used_percent", given.get("usedPercent")))
        minutes = number(given.get("window_minutes", given.get("windowDurationMins")))
        resets_at = epoch_seconds(given.get("resets_at", given.get("resetsAt")))
        if resets_at is None and (remaining := number(given.get("resets_in_seconds"))) is not None:
            resets_at = seen_at + remaining
        if used is not None:
            length = minutes * 60 if minutes else usual_length
            windows.append(
                Window(length_seconds=length, used_percent=used, seen_at=seen_at, resets_at=resets_at)
            )
    return windows


def _floor(path: str, hops: int = _MAX_REWINDS) -> int | None:
    """A rewind or a fork starts a new file, so the first reply may be in an earlier one."""
    for record in first_records(path, b'"token_count"', b'"history_base"'):
        payload = object_at(record, "payload")
        if hops and (base_id := text(object_at(payload, "history_base").get("thread_id"))):
            from changeover.agents.codex.places import base_file

            if (earlier := base_file(path, base_id)) and (floor := _floor(earlier, hops - 1)):
                return floor
        if fill := _fill(object_at(payload, "info")):
            return fill
    return None


def _latest_counts(path: str) -> tuple[Json, list[Window], float]:
    """The newest counts, the newest limits, and when another bucket's have since been written instead.

    Of the buckets in one response, the rollout keeps only the last (0.177.4).
    """
    info: Json = {}
    windows: list[Window] = []
    hidden_at = 0.0
    for searched, record in enumerate(last_records(path, b'"token_count"'), 1):
        payload = object_at(record, "payload")
        limits = object_at(payload, "rate_limits")
        info = info or object_at(payload, "info")
        if not windows and limits.get("limit_id") in (None, MAIN_BUCKET):
            windows = parse_windows(limits, _written_at(record, path))
        elif not (windows or hidden_at):
            hidden_at = _written_at(record, path)
        if info and (windows or searched >= _MAX_COUNTS_SEARCHED):
            break
    return info, windows, hidden_at


def _latest_outcome(path: str) -> Observation:
    """The last reply or the failure that came after it, and whether the last turn has ended."""
    replied_at, idle, failure = None, None, None
    for record in last_records(path, *_TURN_MARKERS, *_REPLY_MARKERS, limit_bytes=_NEARBY_BYTES):
        payload = object_at(record, "payload")
        kind = payload.get("type") if record.get("type") == "event_msg" else None
        is_reply = kind == "agent_message" or record.get("type") == "token_usage_record"
        if idle is None and (kind or is_reply):
            idle = kind in ("task_complete", "turn_aborted", "error")
        error = payload if kind == "error" else object_at(payload, "error") if kind == "task_complete" else {}
        if error and not failure:
            from changeover.agents.codex.failures import parse_failure

            failure = parse_failure(error, _written_at(record, path))
        elif is_reply or (kind == "task_complete" and not error and payload.get("last_agent_message")):
            replied_at = _written_at(record, path)
            break
    return Observation(reading=Reading(source="transcript", replied_at=replied_at), idle=idle).ending_in(
        failure
    )


def _opens_turn(session: Session) -> bool:
    """A turn's start is written before its first prompt's hook runs, and the prompt itself after."""
    markers = (b'"task_started"', b'"UserMessage"', b'"user_message"')
    latest = next(last_records(session.path, *markers, limit_bytes=_NEARBY_BYTES), {})
    return object_at(latest, "payload").get("type") == "task_started"


def _fill(info: Json) -> int | None:
    # `total_token_usage` is a running sum, and `input_tokens` is 0 after a compaction.
    return count(object_at(info, "last_token_usage").get("total_tokens"))


def _written_at(record: Json, path: str) -> float:
    return epoch_seconds(record.get("timestamp")) or os.path.getmtime(path)


LIVE = Live(parse_hook=parse_hook, render_answer=render_answer, parse_status=parse_status, observe=observe)
