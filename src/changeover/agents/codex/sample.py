"""A made-up Codex session, with the running totals and empty counts that must not pass for its fill."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any


def records(fills: Sequence[int]) -> Iterator[dict[str, Any]]:
    yield {"type": "session_meta", "payload": {"id": "sample", "cwd": "/sample"}}
    for fill, total in zip(fills, accumulate(fills), strict=True):
        info = {"last_token_usage": {"total_tokens": fill}, "total_token_usage": {"total_tokens": total}}
        yield {"type": "event_msg", "payload": {"type": "token_count", "info": info}}
    yield {"type": "event_msg", "payload": {"type": "token_count", "info": None}}
