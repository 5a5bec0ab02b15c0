"""A running Codex: its hook payloads, and the two ends of its rollout."""

import re
import time
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from changeover.agents.codex.failures import parse_failure
from changeover.agents.codex.layers import layers_of
from changeover.agents.codex.rollout import base_file
from changeover.agents.engine import hook_protocol
from changeover.agents.engine.hook_events import HookEvent
from changeover.agents.engine.observations import Observation
from changeover.agents.engine.table_reader import Observer, windows_in
from changeover.agents.engine.tables import (
    Compaction,
    Condition,
    Ends,
    HookFields,
    Rule,
    Search,
    Table,
    WindowFields,
)
from changeover.agents.protocols import Live
from changeover.core.gauge import ChosenCompaction
from changeover.core.limits import Credits, Refusal
from changeover.core.windows import FIVE_HOURS, WEEK, Window
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import count, epoch_seconds, object_at, pick, text
from changeover.system.stored import Json

MAIN_BUCKET = "codex"

# At its limit the interface may drop to this weaker model, with no error (0.177.4).
_RESERVE_MODEL = "gpt-reserve"
_ACTING_TOOLS = ("Bash", "apply_patch", "write_stdin")
# The rollout reports 95% of the model's context, and Codex compacts at 90% of it (0.177.4).
_REPORTED_SHARE, COMPACTION_SHARE = 0.95, 0.9
_LIMIT_SETTING = "model_auto_compact_token_limit"
_NEARBY_BYTES = 1 << 20


def _event(*kinds: str) -> Condition:
    return {"type": ["event_msg"], "payload.type": kinds}


# `total_token_usage` is a running sum, and `input_tokens` is 0 after a compaction.
_FILL = "payload.info.last_token_usage.total_tokens"
# A rewind or a fork starts a new file, so the first reply may be in an earlier one.
_BASE = "payload.history_base.thread_id"
_FIRST_COUNTS = Search(
    markers=['"token_count"', '"history_base"'],
    rules=[
        Rule(when={_BASE: True}, take={"continues": _BASE}),
        Rule(when={_FILL: True}, take={"floor": _FILL}, is_last=True),
    ],
)
_SIZE = "payload.info.model_context_window"
_LAST_COUNTS = Search(
    markers=['"token_count"'],
    rules=[Rule(when={"payload.info": True}, take={"fill": _FILL, "size": _SIZE}, is_last=True)],
)
# Of the buckets in one response, the rollout keeps only the last, which can hide the main one (0.177.4).
_IN_MAIN_BUCKET: Condition = {"payload.rate_limits.limit_id": [None, MAIN_BUCKET]}
_LAST_LIMITS = Search(
    markers=['"token_count"'],
    rules=[
        Rule(
            when={**_IN_MAIN_BUCKET, "payload.rate_limits.primary|payload.rate_limits.secondary": True},
            take={"limits": "payload.rate_limits", "limits_at": "timestamp"},
            is_last=True,
        ),
        Rule(when=_IN_MAIN_BUCKET),
        Rule(take={"hidden_at": "timestamp"}),
    ],
    limit_records=6,  # With an API key there are never any limits.
)
COPY_MARK = "copied_by_changeover"
"""A key in the replies of a session that we write. They say nothing of the account's quota."""
_REPLY = Rule(take={"replied_at": "timestamp", "idle": False}, is_last=True)
_LAST_OUTCOME = Search(
    markers=[
        *('"task_started"', '"task_complete"', '"turn_aborted"'),
        *('"token_usage_record"', '"agent_message"', '"type":"error"', '"type": "error"'),
    ],
    rules=[
        Rule(when=_event("error"), take={"error": "payload", "error_at": "timestamp", "idle": True}),
        Rule(
            when={**_event("task_complete"), "payload.error": True},
            take={"error": "payload.error", "error_at": "timestamp", "idle": True},
        ),
        replace(_REPLY, when={"type": ["token_usage_record"]}),
        replace(_REPLY, when={**_event("agent_message"), f"payload.{COPY_MARK}": [None]}),
        Rule(
            when={**_event("task_complete"), "payload.last_agent_message": True},
            take={"replied_at": "timestamp", "idle": True},
            is_last=True,
        ),
        Rule(when=_event("task_complete", "turn_aborted"), take={"idle": True}),
        Rule(when={"type": ["event_msg"]}, take={"idle": False}),
    ],
    limit_bytes=_NEARBY_BYTES,
)
# These have both the rollout's spelling and the app server's.
_WINDOWS = WindowFields(
    lengths={"primary": FIVE_HOURS, "secondary": WEEK},
    used="used_percent|usedPercent",
    minutes="window_minutes|windowDurationMins",
    resets_at="resets_at|resetsAt",
    resets_in="resets_in_seconds",
)
_ENDS = Ends(first=[_FIRST_COUNTS], last=[_LAST_COUNTS, _LAST_LIMITS, _LAST_OUTCOME], windows=_WINDOWS)


def parse_hook(payload: Json) -> HookEvent | None:
    event = hook_protocol.parse_event("codex", payload)
    if event is None:
        return None
    is_text = event.kind == "prompt" and hook_protocol.is_whole_as_text(event.prompt)
    rollout = text(payload.get("agent_transcript_path")) or event.session.path
    return replace(
        event,
        subagent=rollout if event.subagent and event.subagent in rollout else event.subagent,
        portable=is_text and _opens_turn(event.session.path),
        model_id=text(payload.get("model")),
        acts=payload.get("tool_name") in _ACTING_TOOLS,
        output=text(payload.get("tool_response")),
        refusal=Refusal(at=time.time()) if payload.get("model") == _RESERVE_MODEL else None,
    )


def parse_windows(limits: Json, seen_at: float) -> list[Window]:
    """Read one bucket. Any but the main one is the limit of the model that it is named after."""
    bucket = text(pick(limits, "limit_id|limitId")) or MAIN_BUCKET
    name = None if bucket == MAIN_BUCKET else text(pick(limits, "limit_name|limitName")) or bucket
    return [replace(window, scope=name and name.lower()) for window in windows_in(limits, _WINDOWS, seen_at)]


def parse_credits(limits: Json, seen_at: float) -> Credits | None:
    if not (credits := object_at(limits, "credits")):
        return None
    has_some = pick(credits, "has_credits|hasCredits") is True or credits.get("unlimited") is True
    is_capped = pick(limits, "spend_control_reached|spendControlReached") is True
    return Credits(are_usable=has_some and not is_capped, at=seen_at)


def _opens_turn(path: str) -> bool:
    """A turn's start is written before its first prompt's hook runs, and the prompt itself after."""
    markers = (b'"task_started"', b'"UserMessage"', b'"user_message"')
    latest = next(last_records(path, *markers, limit_bytes=_NEARBY_BYTES), {})
    return object_at(latest, "payload").get("type") == "task_started"


def _with_subscription(seen: Observation, path: str) -> Observation:
    """Add what only a subscriber's rollout shows: credits, a model's own limit, and the reserve model."""
    counts = next(last_records(path, b'"rate_limits"', limit_bytes=_NEARBY_BYTES), {})
    limits, reading = object_at(counts, "payload", "rate_limits"), seen.reading
    if seen_at := epoch_seconds(counts.get("timestamp")):
        own = [window for window in parse_windows(limits, seen_at) if window.scope]
        reading = replace(reading, windows=[*reading.windows, *own], credits=parse_credits(limits, seen_at))
    # A turn that has finished on the reserve model has nothing to move. The next prompt's hook sees it.
    if seen.idle is False and reading.refusal is None:
        records = last_records(path, b'"turn_context"', b'"task_started"', limit_bytes=_NEARBY_BYTES)
        turn = next(records, {})
        began_at = epoch_seconds(turn.get("timestamp"))
        # Until the rollout has the turn's prompt, that is with our hook, and a switch would lose it.
        if began_at and pick(turn, "payload.model") == _RESERVE_MODEL and not _opens_turn(path):
            # The reserve's replies do not say when the account's own limit resets, so Codex is asked.
            hidden_at = max(reading.hidden_at, reading.replied_at or 0)
            reading = replace(reading, refusal=Refusal(at=began_at), hidden_at=hidden_at)
    return replace(seen, reading=reading)


def _compaction(model_id: str | None, size: int | None) -> Compaction:
    return Compaction(windows=[round(size / _REPORTED_SHARE)] if size else [], share=COMPACTION_SHARE)


def _chosen_compaction(
    home: str, args: Sequence[str], env: Mapping[str, str], folder: str
) -> ChosenCompaction:
    """A `model_context_window` that the user has set needs no reading, since the rollout reports it."""
    config = layers_of(home, args, folder, about=re.compile(_LIMIT_SETTING)).config
    return ChosenCompaction(limit=count(config.get(_LIMIT_SETTING)))


_OBSERVER = Observer(
    ends=_ENDS,
    parse_failure=parse_failure,
    compaction=_compaction,
    earlier_file=base_file,
    amend=_with_subscription,
)
LIVE = Live(
    parse_hook=parse_hook,
    render_answer=hook_protocol.render_answer,
    observe=_OBSERVER.observe,
    observer=_OBSERVER,
    chosen_compaction=_chosen_compaction,
    table=Table(hooks=HookFields(rare=[{"model": [_RESERVE_MODEL]}]), ends=_ENDS),
)
