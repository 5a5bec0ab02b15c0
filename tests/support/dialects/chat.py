"""The OpenAI Chat Completions API, as OpenCode, Copilot CLI and pi use it."""

import json
import math
import time

from changeover.demo.dialects.wire import NOT_FOUND, OUTPUT_TOKENS, fullest, new_id
from changeover.demo.exchange import Json, Kind, Reply, Request, Response, Windows
from changeover.demo.script import Error, Say, Step

_ERRORS: dict[Error, tuple[int, str, str]] = {
    "usage_limit": (429, "usage_limit_reached", "The usage limit has been reached."),
    "rate_limit": (429, "rate_limit_exceeded", "Rate limit reached for requests."),
    "overloaded": (503, "server_is_overloaded", "The server is overloaded."),
    "auth": (401, "invalid_api_key", "The API key is not valid."),
    "context_overflow": (400, "context_length_exceeded", "The input exceeds the context window."),
}


def classify(request: Request) -> Kind:
    if not request.path.endswith("/chat/completions") or not request.body:
        return "other"
    if request.body.get("tools"):
        is_copilots = request.headers.get("x-interaction-type") == "conversation-subagent"
        return "subagent" if is_copilots or "x-parent-session-id" in request.headers else "main"
    return "compact" if "You are a context summarization agent" in request.text else "side"


def improvise(request: Request) -> Step:
    return Say("The conversation so far." if request.kind == "compact" else "OK")


def answer(request: Request, reply: Reply, windows: Windows) -> Response:
    calls = [
        {
            "index": index,
            "id": new_id("call"),
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.input)},
        }
        for index, call in enumerate(reply.calls)
    ]
    delta = {"role": "assistant", "content": reply.text, **({"tool_calls": calls} if calls else {})}
    usage = {
        "prompt_tokens": reply.input_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.input_tokens // 2},
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": reply.input_tokens + OUTPUT_TOKENS,
    }
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
    chunks: list[Json] = [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [last], "usage": usage}]
    common = {"id": new_id("chatcmpl"), "object": "chat.completion.chunk", "model": request.body.get("model")}
    content = "".join(f"data: {json.dumps(common | chunk)}\n\n" for chunk in chunks)
    return Response(200, f"{content}data: [DONE]\n\n", content_type="text/event-stream")


def refuse(error: Error, windows: Windows) -> Response:
    status, code, message = _ERRORS[error]
    wait = math.ceil(windows[fullest(windows)].resets_at - time.time()) if error == "usage_limit" else 1
    content = json.dumps({"error": {"message": message, "type": code, "code": code}})
    return Response(status, content, {"retry-after": str(wait)} if status >= 429 else {})


def look_up(request: Request, windows: Windows) -> Response:
    return NOT_FOUND
