"""The Anthropic Messages API, as Claude Code 2.1.358 uses it."""

import json
from collections.abc import Iterator

from changeover.demo.dialects.wire import NOT_FOUND, OUTPUT_TOKENS, event_stream, fullest, new_id
from changeover.demo.exchange import Json, Kind, Reply, Request, Response, Window, Windows
from changeover.demo.script import Error, Say, Step

_ERRORS: dict[Error, tuple[int, str, str]] = {
    "usage_limit": (429, "rate_limit_error", "The account's usage limit is reached."),
    "rate_limit": (429, "rate_limit_error", "Too many requests."),
    "overloaded": (529, "overloaded_error", "Overloaded"),
    "auth": (401, "authentication_error", "Invalid credentials."),
    "context_overflow": (
        400,
        "invalid_request_error",
        "prompt is too long: 1000001 tokens > 1000000 maximum",
    ),
}
_HEADER_NAMES = {"five_hour": "5h", "weekly": "7d"}
_CLAIM_NAMES = {"five_hour": "five_hour", "weekly": "seven_day"}


def classify(request: Request) -> Kind:
    if request.path != "/v1/messages":
        return "other"
    last_prompt = json.dumps(
        [message for message in request.body["messages"] if message["role"] == "user"][-1:]
    )
    if not request.body.get("tools") or "[SUGGESTION MODE" in last_prompt:
        return "side"
    if "TEXT ONLY" in last_prompt and "<summary>" in last_prompt:
        return "compact"
    return "subagent" if "x-claude-code-agent-id" in request.headers else "main"


def improvise(request: Request) -> Step:
    answers = {"compact": "<summary>The conversation so far.</summary>", "side": '{"title": "Rehearsal"}'}
    return Say(answers.get(request.kind, "OK"))


def answer(request: Request, reply: Reply, windows: Windows) -> Response:
    message = _message(reply, request.body["model"])
    headers = _limit_headers(windows, refused=False)
    if request.body.get("stream"):
        return event_stream(_events(message), headers)
    return Response(200, json.dumps(message), headers)


def refuse(error: Error, windows: Windows) -> Response:
    status, kind, message = _ERRORS[error]
    headers = _limit_headers(windows, refused=True) if error == "usage_limit" else {}
    return Response(
        status, json.dumps({"type": "error", "error": {"type": kind, "message": message}}), headers
    )


def look_up(request: Request, windows: Windows) -> Response:
    if request.path == "/v1/messages/count_tokens":
        return Response(200, json.dumps({"input_tokens": len(request.text) // 4}))
    return NOT_FOUND


def _message(reply: Reply, model: str) -> Json:
    content: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    for call in reply.calls:
        content.append({"type": "tool_use", "id": new_id("toolu"), "name": call.name, "input": call.input})
    # Prompt caching spreads the context over three fields, so a reader has to add them up.
    tenth = reply.input_tokens // 10
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "usage": {
            "input_tokens": tenth,
            "cache_creation_input_tokens": tenth,
            "cache_read_input_tokens": reply.input_tokens - 2 * tenth,
            "output_tokens": OUTPUT_TOKENS,
        },
    }


def _events(message: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"]},
        "usage": message["usage"],
    }
    yield {"type": "message_stop"}


def _limit_headers(windows: Windows, *, refused: bool) -> dict[str, str]:
    def status(window: Window) -> str:
        if refused and window.used_percent >= 100:
            return "rejected"
        return "allowed_warning" if window.used_percent >= 90 else "allowed"

    if not windows:
        return {}
    binding = fullest(windows)
    headers = {
        "status": status(windows[binding]),
        "reset": windows[binding].resets_at,
        "representative-claim": _CLAIM_NAMES[binding],
        "overage-status": "rejected",
        "overage-disabled-reason": "org_level_disabled",
    }
    for name, window in windows.items():
        headers[f"{_HEADER_NAMES[name]}-status"] = status(window)
        headers[f"{_HEADER_NAMES[name]}-utilization"] = window.used_percent / 100
        headers[f"{_HEADER_NAMES[name]}-reset"] = window.resets_at
    return {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in headers.items()}
