"""The pieces of a response that the vendors' APIs have in common."""

import json
import uuid
from collections.abc import Iterable, Mapping

from changeover.demo.exchange import Json, Response, Windows
from changeover.demo.script import WindowName

OUTPUT_TOKENS = 20
NOT_FOUND = Response(404, "{}")


def event_stream(events: Iterable[Json], headers: Mapping[str, str]) -> Response:
    content = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(200, content, headers, "text/event-stream")


def responses_usage(input_tokens: int, cached_tokens: int) -> Json:
    return {
        "input_tokens": input_tokens,
        "input_tokens_details": {"cached_tokens": cached_tokens},
        "output_tokens": OUTPUT_TOKENS,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": input_tokens + OUTPUT_TOKENS,
    }


def fullest(windows: Windows) -> WindowName:
    return max(windows, key=lambda name: windows[name].used_percent)


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"
