"""The OpenAI Responses API, as Codex 0.177.4 uses it."""

import json
import time
from collections.abc import Iterator

from changeover.demo.dialects.wire import NOT_FOUND, event_stream, fullest, new_id, responses_usage
from changeover.demo.exchange import Json, Kind, Reply, Request, Response, Windows
from changeover.demo.script import Error, Say, Step

_ERRORS: dict[Error, tuple[int, Json]] = {
    "usage_limit": (429, {"type": "usage_limit_reached", "plan_type": "plus"}),
    "rate_limit": (429, {"type": "requests", "code": "rate_limit_exceeded"}),
    "overloaded": (503, {"type": "server_error", "code": "server_is_overloaded"}),
    "auth": (401, {"type": "invalid_request_error", "code": "invalid_api_key"}),
    "context_overflow": (200, {"code": "context_length_exceeded"}),
}
_SLOTS_AND_MINUTES = {"five_hour": ("primary", 300), "weekly": ("secondary", 10080)}


def classify(request: Request) -> Kind:
    if request.path != "/v1/responses" or not request.body:
        return "other"
    turn = json.loads(request.body.get("client_metadata", {}).get("x-codex-turn-metadata", "{}"))
    match turn.get("request_kind", "turn"), turn.get("thread_source", "user"):
        case "turn", "user":
            return "main"
        case "turn", "subagent":
            return "subagent"
        case "compaction", _:
            return "compact"
        case _:
            return "side"


def improvise(request: Request) -> Step:
    if schema := (request.body.get("text") or {}).get("format", {}).get("schema"):
        return Say(json.dumps(dict.fromkeys(schema.get("properties", {}), "Rehearsal")))
    return Say("The conversation so far." if request.kind == "compact" else "OK")


def answer(request: Request, reply: Reply, windows: Windows) -> Response:
    usage = responses_usage(reply.input_tokens, cached_tokens=reply.input_tokens // 2)
    response = {"id": new_id("resp")}
    events: list[Json] = [
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "item": item} for item in _items(reply)),
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]
    return event_stream(events, _limit_headers(windows))


def refuse(error: Error, windows: Windows) -> Response:
    status, details = _ERRORS[error]
    details = {**details, "message": f"Scripted {error}."}
    if error == "context_overflow":  # This one comes inside the stream.
        failed = {"type": "response.failed", "response": {"id": new_id("resp"), "error": details}}
        return event_stream([failed], _limit_headers(windows))
    if error == "usage_limit":
        details["resets_at"] = windows[fullest(windows)].resets_at
    return Response(status, json.dumps({"error": details}), _limit_headers(windows))


def look_up(request: Request, windows: Windows) -> Response:
    if not request.path.endswith("/usage"):
        return NOT_FOUND
    reached = any(window.used_percent >= 100 for window in windows.values())
    report: Json = {"allowed": not reached, "limit_reached": reached}
    for name, window in windows.items():
        slot, minutes = _SLOTS_AND_MINUTES[name]
        report[f"{slot}_window"] = {
            "used_percent": int(window.used_percent),
            "limit_window_seconds": minutes * 60,
            "reset_after_seconds": window.resets_at - int(time.time()),
            "reset_at": window.resets_at,
        }
    return Response(200, json.dumps({"plan_type": "plus", "rate_limit": report}))


def _items(reply: Reply) -> Iterator[Json]:
    if reply.text:
        yield {
            "type": "message",
            "id": new_id("msg"),
            "role": "assistant",
            "phase": "commentary" if reply.calls else "final_answer",
            "content": [{"type": "output_text", "text": reply.text}],
        }
    for call in reply.calls:
        item = {"name": call.name, "namespace": call.namespace, "call_id": new_id("call")}
        if isinstance(call.input, str):
            yield {**item, "type": "custom_tool_call", "id": new_id("ctc"), "input": call.input}
        else:
            yield {**item, "type": "function_call", "id": new_id("fc"), "arguments": json.dumps(call.input)}


def _limit_headers(windows: Windows) -> dict[str, str]:
    headers = {}
    for name, window in windows.items():
        slot, minutes = _SLOTS_AND_MINUTES[name]
        headers[f"x-codex-{slot}-used-percent"] = str(window.used_percent)
        headers[f"x-codex-{slot}-window-minutes"] = str(minutes)
        headers[f"x-codex-{slot}-reset-at"] = str(window.resets_at)
    return headers
