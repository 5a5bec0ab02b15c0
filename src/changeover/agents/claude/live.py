"""A running Claude Code: its hook and status-line payloads, and the two ends of its transcript."""

import os
import time
from itertools import takewhile

from msgspec import to_builtins
from msgspec.structs import replace

from changeover.agents.claude.compaction import chosen_compaction, compaction
from changeover.agents.claude.failures import parse_failure
from changeover.agents.claude.prompts import BLOCKED, without_paste_tags
from changeover.agents.claude.records import WIND_DOWN_NOTES
from changeover.agents.engine import hook_protocol
from changeover.agents.engine.hook_events import OUR_PREFIX, HookEvent, StatusEvent
from changeover.agents.engine.observations import Observation
from changeover.agents.engine.table_reader import Observer, windows_in
from changeover.agents.engine.tables import (
    Ends,
    HookFields,
    Rule,
    Search,
    StatusFields,
    Table,
    WindowFields,
)
from changeover.agents.protocols import Live
from changeover.core.limits import Refusal
from changeover.core.tasks import Session
from changeover.core.windows import FIVE_HOURS, WEEK, Window
from changeover.fastpath.everyday import is_read_only
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import epoch_seconds, object_at, objects_in, pick, text
from changeover.system.stored import Json

# Tools that edit files or run commands: the only ones that a guard holds back.
ACTING_TOOLS = ("Bash", "PowerShell", "Edit", "MultiEdit", "Write", "NotebookEdit")

# The prompt hook also fires for these, which no person typed.
_MACHINE_PROMPTS = (
    "<task-notification>",
    "<teammate-message",
    "<system-reminder>",
    "<channel ",
    "Your claude.ai usage limit has reset.",
)
# Grok Build, Cursor and Copilot run Claude Code's hooks too, with payloads that look much the same.
_FOREIGN_FIELDS, _FOREIGN_VARIABLE = ("hookEventName", "cursor_version", "timestamp"), "GROK_HOOK_EVENT"
# A wrap-up's note and a blocked prompt are never far from the end.
_NEARBY_BYTES = 1 << 20


def _fill_in(usage: str) -> str:
    """The path of the fill. With an advisor, the totals sum several requests over the same context."""
    tokens = "input_tokens+cache_creation_input_tokens+cache_read_input_tokens"
    return f"{usage}.iterations.type=message.{tokens}|{usage}.{tokens}"


_FILL = _fill_in("message.usage")
_SUBAGENT, _NO_MODEL = Rule(when={"isSidechain": True}), Rule(when={"message.model": ["<synthetic>"]})
_REPLY = Rule(when={"type": ["assistant"], _FILL: True}, is_last=True)
_FIRST_REPLY = Search(
    markers=['"assistant"'],
    rules=[_SUBAGENT, _NO_MODEL, replace(_REPLY, take={"floor": _FILL, "model_id": "message.model"})],
)
_LAST_REPLY = Search(
    markers=['"assistant"', '"compact_boundary"'],
    rules=[
        _SUBAGENT,
        Rule(
            when={"subtype": ["compact_boundary"]}, take={"fill": "compactMetadata.postTokens"}, is_last=True
        ),
        Rule(when={"isApiErrorMessage": True}, take={"error": "", "error_at": "timestamp"}),
        _NO_MODEL,
        replace(_REPLY, take={"fill": _FILL, "model_id": "message.model", "replied_at": "timestamp"}),
    ],
)
_ENDS = Ends(first=[_FIRST_REPLY], last=[_LAST_REPLY])
_HOOKS = HookFields(
    events={name: kind for name, kind in hook_protocol.KINDS.items() if name != "StopFailure"},
    folder="cwd|workspace.current_dir",
    mode="permission_mode",
    read_only_modes=["plan"],
    rare=[{"background_tasks.status=running": True}, {"|".join(_FOREIGN_FIELDS): True}],
)
_STATUS = StatusFields(
    fill=_fill_in("context_window.current_usage"),
    size="context_window.context_window_size",
    percent="context_window.used_percentage",
    model_id="model.id",
    limits="rate_limits",
    windows=WindowFields(lengths={"five_hour": FIVE_HOURS, "seven_day": WEEK}, used="used_percentage"),
)


def parse_hook(payload: Json) -> HookEvent | None:
    event = None if _is_foreign(payload) else hook_protocol.parse_event("claude", payload)
    if event is None:
        return None
    if event.failed:
        error = {"message": {"content": payload.get("last_assistant_message")}}
        event = replace(event, refusal=parse_failure(error, time.time()).refusal)
    tasks = payload.get("background_tasks")
    running = [str(task.get("id")) for task in objects_in(tasks) if task.get("status") == "running"]
    return replace(
        event,
        prompt=event.prompt and without_paste_tags(event.prompt),
        portable=event.kind == "prompt" and _is_portable(event, payload.get("prompt_id")),
        model_id=text(payload.get("model")),
        acts=payload.get("tool_name") in ACTING_TOOLS,
        output=text(object_at(payload, "tool_response").get("stdout")) or text(payload.get("error")),
        background=None if tasks is None else running,
        read_only=is_read_only(payload, to_builtins(_HOOKS)),
    )


def parse_status(payload: Json, now: float) -> StatusEvent | None:
    session = hook_protocol.session_in("claude", payload)
    if session is None or _is_foreign(payload):
        return None
    seen = _OBSERVER.observe_status(session, payload, _STATUS, now)
    return StatusEvent(
        session=session,
        folder=text(pick(payload, _HOOKS.folder)),
        observation=seen,
        model_id=text(pick(payload, _STATUS.model_id)),
    )


def parse_windows(limits: Json, used_key: str, reset_key: str, now: float, scale: int = 1) -> list[Window]:
    """The status line, the stream and the usage query name the same windows, each in its own units."""
    return windows_in(limits, replace(_STATUS.windows, used=used_key, resets_at=reset_key, scale=scale), now)


def _with_wind_down(seen: Observation, path: str) -> Observation:
    """Say that the turn is being wound down, and once the wrap-up has been written, that it was refused.

    This is a limit with no error: Claude Code tells the model to wrap its turn up, in a user record with a
    `usageLimitNote`, and the replies stay 200 (2.1.358).
    """
    notes = last_records(path, b'"usageLimitNote"', limit_bytes=_NEARBY_BYTES)
    note = next((note for note in notes if "usageLimitNote" in note and not note.get("isSidechain")), {})
    if seen.failure or note.get("usageLimitNote") not in WIND_DOWN_NOTES:
        return seen
    records = last_records(path, b'"user"', b'"assistant"', limit_bytes=_NEARBY_BYTES)
    messages = (r for r in records if r.get("type") in ("user", "assistant") and not r.get("isSidechain"))
    since = list(takewhile(lambda record: record != note, messages))
    if any(map(_leaves_the_turn, since)):
        return seen
    last = since[0] if since else {}
    is_over = pick(last, "message.stop_reason") == "end_turn" and pick(last, "message.content.type=text")
    ended_at = epoch_seconds(last.get("timestamp")) if is_over else None
    refusal = Refusal(at=ended_at) if ended_at else None
    return replace(seen, reading=replace(seen.reading, is_in_grace=True, refusal=refusal))


def _leaves_the_turn(record: Json) -> bool:
    """Whether a record is a new prompt, a command, an interruption, or Claude Code going on by itself."""
    if record.get("type") != "user" or pick(record, "message.content.type=tool_result"):
        return False
    return not record.get("isMeta") or "origin" in record


def _is_portable(event: HookEvent, prompt_id: object) -> bool:
    prompt = event.prompt or ""
    if prompt.lstrip().startswith(_MACHINE_PROMPTS) or not hook_protocol.is_whole_as_text(prompt):
        return False
    # A prompt typed mid-turn comes with the id of the turn under way (2.1.358).
    users = (record for record in last_records(event.session.path, b'"user"') if record.get("type") == "user")
    return prompt_id is None or next(users, {}).get("promptId") != prompt_id


def was_blocked(session: Session, prompt: str) -> bool:
    """Whether the last block since the last reply is of `prompt`, and by a hook other than ours.

    When several hooks block one prompt, Claude Code records the one that ends first (2.1.358).
    """
    for record in last_records(session.path, b'"assistant"', BLOCKED.encode(), limit_bytes=_NEARBY_BYTES):
        notice = text(record.get("content")) or ""
        if record.get("type") == "system" and notice.startswith(BLOCKED):
            # A hook can ask for the prompt to be left out of the record.
            reason, _, original = notice.partition("\n\nOriginal prompt: ")
            return OUR_PREFIX not in reason and without_paste_tags(original).strip() in prompt
        if record.get("type") == "assistant" and not record.get("isSidechain"):
            break
    return False


def _is_foreign(payload: Json) -> bool:
    return any(field in payload for field in _FOREIGN_FIELDS) or _FOREIGN_VARIABLE in os.environ


_OBSERVER = Observer(ends=_ENDS, parse_failure=parse_failure, compaction=compaction, amend=_with_wind_down)
LIVE = Live(
    parse_hook=parse_hook,
    render_answer=hook_protocol.render_answer,
    parse_status=parse_status,
    observe=_OBSERVER.observe,
    observer=_OBSERVER,
    chosen_compaction=chosen_compaction,
    was_blocked=was_blocked,
    table=Table(hooks=_HOOKS, ends=_ENDS, status=_STATUS, variables=[_FOREIGN_VARIABLE]),
)
