"""The formats in which a CLI's print mode writes, so that a script gets the one that it asked for."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from changeover.fastpath.values import object_at, objects_in
from changeover.system.stored import Json


class Ending(Struct, frozen=True, kw_only=True):
    """How a headless run ended, in whichever agent had the work last."""

    answer: str
    error: str | None
    session_id: str
    seconds: float
    args: Sequence[str]
    """The arguments that the user typed for the agent whose format this is."""
    has_begun: bool
    """Whether that agent has already printed the opening lines of its stream."""


class Format(Struct, frozen=True, kw_only=True):
    kind: Literal["text", "document", "stream"] = "text"
    """For text we print the answer. A JSON document, or a stream of JSON lines, is passed on unchanged."""
    arguments: str | None = None
    """What a launch passes in place of `CommandLine.headless_arguments`."""
    render: Callable[[Ending], Sequence[object]] = lambda ending: ()
    """The JSON values, one to a line, that tell in this format what another agent did."""
    after_remark: str | None = None
    """What follows each remark, for an agent that prints them all as text and not only its last."""
    prints_errors: bool = False
    """Whether the agent writes a failure as text on standard output, as if it were the answer."""
    shows_progress: bool = False
    """Whether the agent alone tells on standard error what it is doing."""


def result_message(ending: Ending) -> Json:
    """The `result` message of Claude Code's print mode, whose shape Cursor and Grok Build share.

    Scripts add its counts up, so they are zero rather than missing: this agent did none of that work.
    """
    counts = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return {
        "type": "result",
        "subtype": "success",  # Claude Code writes "success" even when `is_error` is set (2.1.358).
        "is_error": ending.error is not None,
        "result": ending.error or ending.answer,
        "session_id": ending.session_id,
        "stop_reason": None if ending.error else "end_turn",
        "duration_ms": round(ending.seconds * 1000),
        "duration_api_ms": 0,
        "num_turns": 1,
        "total_cost_usd": 0,
        "usage": dict.fromkeys(counts, 0),
        "modelUsage": {},
        "permission_denials": [],
    }


def message_stream(ending: Ending) -> list[Json]:
    """The stream of messages that ends with `result_message`."""
    session = {"session_id": ending.session_id}
    opening = [] if ending.has_begun else [{"type": "system", "subtype": "init", **session}]
    content = [{"type": "text", "text": ending.error or ending.answer}]
    message = {"type": "message", "role": "assistant", "content": content}
    reply = {"type": "assistant", "message": message, "parent_tool_use_id": None, **session}
    return [*opening, reply, result_message(ending)]


def step_of(tool: object, given: object) -> str:
    """Describe a tool call by its name and its subject, which tools take as their first text."""
    values = given.values() if isinstance(given, dict) else ()
    return f"{tool} {next((value for value in values if isinstance(value, str)), '')}"


def step_in_message(event: Json) -> str | None:
    """The tool call in one line of a stream of messages, if it has one."""
    blocks = objects_in(object_at(event, "message").get("content"))
    calls = (block for block in blocks if block.get("type") == "tool_use")
    return next((step_of(call.get("name"), call.get("input")) for call in calls), None)
