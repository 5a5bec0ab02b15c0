"""The xAI Responses API, as Grok Build 1.0.41 uses it."""

import json
import time
from collections.abc import Iterator

from changeover.demo.dialects.wire import NOT_FOUND, event_stream, new_id, responses_usage
from changeover.demo.exchange import Json, Kind, Reply, Request, Response, Windows
from changeover.demo.script import Call, Error, Say, Step

_ERRORS: dict[Error, tuple[int, str, str]] = {
    "usage_limit": (402, "payment_required", "Grok Build usage balance exhausted"),
    "rate_limit": (429, "resource_exhausted", "Too many requests."),
    "overloaded": (503, "unavailable", "The model is overloaded."),
    "context_overflow": (400, "invalid_argument", "This model's maximum prompt length is 500000."),
    "auth": (401, "unauthenticated", "Incorrect API key provided."),
}
_MODEL = {"id": "grok-4.6", "model": "grok-4.6", "context_window": 500_000, "api_backend": "responses"}


def classify(request: Request) -> Kind:
    if not request.path.endswith("/responses"):
        return "other"
    if request.headers.get("x-grok-turn-idx"):
        return "main"  # a subagent's requests look the same
    return "compact" if "<summary>" in json.dumps(request.body.get("input", [])[-1:]) else "side"


def improvise(request: Request) -> Step:
    if [tool.get("name") for tool in request.body.get("tools", [])] == ["session_title"]:
        return Call("session_title", {"session_title": "Rehearsal"})
    # A short summary is rejected.
    return Say(
        f"<summary>{'The conversation so far. ' * 30}</summary>" if request.kind == "compact" else "OK"
    )


def answer(request: Request, reply: Reply, windows: Windows) -> Response:
    head = {"id": new_id("resp"), "object": "response", "created_at": int(time.time()), "model": _MODEL["id"]}
    items = list(_items(reply))
    usage = responses_usage(reply.input_tokens, cached_tokens=0)
    events: list[Json] = [
        {"type": "response.created", "response": head | {"status": "in_progress", "output": []}}
    ]
    if reply.text:
        place = {"item_id": items[0]["id"], "output_index": 0, "content_index": 0}
        events.append({"type": "response.output_text.delta", "delta": reply.text, "logprobs": [], **place})
    events += (
        {"type": "response.output_item.done", "output_index": n, "item": i} for n, i in enumerate(items)
    )
    whole = head | {"status": "completed", "output": items, "usage": usage}
    events.append({"type": "response.completed", "response": whole})
    return event_stream((event | {"sequence_number": number} for number, event in enumerate(events)), {})


def refuse(error: Error, windows: Windows) -> Response:
    status, code, message = _ERRORS[error]
    return Response(status, json.dumps({"code": code, "error": message}))


def look_up(request: Request, windows: Windows) -> Response:
    is_list = request.path.endswith("/models")
    return Response(200, json.dumps({"object": "list", "data": [_MODEL]})) if is_list else NOT_FOUND


def _items(reply: Reply) -> Iterator[Json]:
    done = {"status": "completed"}
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        yield {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content, **done}
    for call in reply.calls:
        ids = {"id": new_id("fc"), "call_id": new_id("call")}
        yield {"type": "function_call", "name": call.name, "arguments": json.dumps(call.input), **ids, **done}
