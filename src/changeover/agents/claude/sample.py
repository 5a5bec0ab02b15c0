"""A made-up Claude Code session, with the records that must not count towards its fill."""

from collections.abc import Iterator, Sequence
from typing import Any


def records(fills: Sequence[int]) -> Iterator[dict[str, Any]]:
    yield {"type": "user", "sessionId": "sample", "message": {"role": "user", "content": "Hello."}}
    for fill in fills:
        yield _reply("claude-sample", fill)
        yield _reply("claude-sample", 999_999) | {"isSidechain": True}
    yield _reply("<synthetic>", 0)


def _reply(model: str, fill: int) -> dict[str, Any]:
    usage = {"input_tokens": fill - fill // 2, "cache_read_input_tokens": fill // 2}
    return {"type": "assistant", "message": {"model": model, "content": [], "usage": usage}}
