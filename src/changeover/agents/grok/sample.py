"""A made-up Grok Build session, with the estimates and sums that must not count as its fill."""

from collections.abc import Iterator, Sequence
from typing import Any


def records(fills: Sequence[int]) -> Iterator[dict[str, Any]]:
    yield _line("user_message_chunk", None, content={"type": "text", "text": "Hello."})
    for fill in fills:
        yield _line("agent_message_chunk", 1, content={"type": "text", "text": "Looking."})
        yield _line("tool_call", fill)
    yield _line("turn_completed", None, usage={"totalTokens": 999_999, "modelCalls": 99})


def _line(kind: str, tokens: int | None, **fields: Any) -> dict[str, Any]:
    update = {"sessionUpdate": kind, **fields}
    return {"params": {"sessionId": "sample", "update": update, "_meta": {"totalTokens": tokens}}}
