"""The fields of `updates.jsonl` that a handoff needs. The rest is skipped without being decoded."""

from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder


class Tool(Struct, gc=False):
    name: str = ""


class Meta(Struct, gc=False, rename="camel"):
    agent_timestamp_ms: float | None = None
    prompt_index: int | None = None
    hide_from_scrollback: bool = False
    bash_command: str | None = field(default=None, name="bash_command")
    tool: Tool | None = field(default=None, name="x.ai/tool")


class Text(Struct, gc=False):
    """A chunk of a message: text, or an image."""

    text: str = ""
    data: str = ""
    mime_type: str = field(default="", name="mimeType")
    meta: Meta | None = field(default=None, name="_meta")


class Block(Struct, gc=False):
    type: str = ""
    path: str | None = None
    content: Text | None = None


class Outcome(Struct, gc=False):
    message: str = ""
    plan_content: str = ""
    tool_output_for_prompt: str = ""


class Result(Struct, gc=False):
    """What a tool returned, or how a background task ended."""

    type: str = ""
    command: str | None = None
    exit_code: int | None = None
    timed_out: bool = False
    signal: str | int | None = None
    output_for_prompt: str | None = None
    edits_applied: Outcome | None = field(default=None, name="EditsApplied")
    plan_ready: Outcome | None = field(default=None, name="PlanReady")
    user_answered: Outcome | None = field(default=None, name="UserAnswered")


class Task(Struct, gc=False):
    command: str = ""
    exit_code: int | None = None
    output: str = ""


class Entry(Struct, gc=False):
    content: str = ""
    status: str = ""


class Update(Struct, gc=False):
    kind: str = field(name="sessionUpdate")
    content: Text | list[Block] | None = None
    meta: Meta | None = field(default=None, name="_meta")
    call_id: str = field(default="", name="toolCallId")
    title: str | None = None
    status: str | None = None
    # Any tool may put anything in these two, so they are decoded apart.
    raw_input: Raw = field(default=Raw(b"{}"), name="rawInput")
    raw_output: Raw = field(default=Raw(b"{}"), name="rawOutput")
    entries: tuple[Entry, ...] = ()
    task_snapshot: Task | None = None
    stop_reason: str | None = None
    agent_result: str | None = None
    message: str | None = None
    reason: str | None = None
    target_prompt_index: int | None = None
    checkpoint_file: str | None = None
    subagent_id: str | None = None
    output: Raw = Raw(b'""')


class Params(Struct, gc=False):
    update: Update
    session_id: str = field(default="", name="sessionId")
    meta: Meta | None = field(default=None, name="_meta")


class Line(Struct, gc=False):
    params: Params
    timestamp: float | None = None


class OpenSession(Struct, gc=False):
    """An entry of `active_sessions.json`."""

    session_id: str
    pid: int
    opened_at: str = ""


OPEN_SESSIONS = Decoder(list[OpenSession])
TEXT = Decoder(str)
LINE, INPUT, RESULT = Decoder(Line), Decoder(dict[str, Any]), Decoder(Result)
