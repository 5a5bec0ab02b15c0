"""The Gemini API, as Gemini CLI 0.72.0 uses it."""

import json
import time

from changeover.demo.dialects.wire import NOT_FOUND, OUTPUT_TOKENS, fullest
from changeover.demo.exchange import Json, Kind, Reply, Request, Response, Windows
from changeover.demo.script import Error, Say, Step

_RPC = "type.googleapis.com/google.rpc."
_ERRORS: dict[Error, tuple[int, str]] = {
    "usage_limit": (429, "RESOURCE_EXHAUSTED"),
    "rate_limit": (429, "RESOURCE_EXHAUSTED"),
    "overloaded": (503, "UNAVAILABLE"),
    "auth": (401, "UNAUTHENTICATED"),
    "context_overflow": (400, "INVALID_ARGUMENT"),
}
# One answer for both of the CLI's routers and for its check of who speaks next.
_VERDICT = {
    "reasoning": "Rehearsal",
    "model_choice": "pro",
    "complexity_reasoning": "Rehearsal",
    "complexity_score": 90,
    "next_speaker": "user",
}


def classify(request: Request) -> Kind:
    if request.path.endswith(":streamGenerateContent"):
        return "main"
    if not request.path.endswith(":generateContent"):
        return "other"
    return "compact" if "state_snapshot" in json.dumps(request.body.get("systemInstruction")) else "side"


def improvise(request: Request) -> Step:
    if request.body.get("generationConfig", {}).get("responseMimeType") == "application/json":
        return Say(json.dumps(_VERDICT))
    is_summary = request.kind == "compact"
    return Say("<state_snapshot>The conversation so far.</state_snapshot>" if is_summary else "OK")


def answer(request: Request, reply: Reply, windows: Windows) -> Response:
    parts: list[Json] = [{"text": reply.text}] if reply.text else []
    parts += [{"functionCall": {"name": call.name, "args": call.input}} for call in reply.calls]
    usage = {
        "promptTokenCount": reply.input_tokens,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": reply.input_tokens + OUTPUT_TOKENS,
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    body = json.dumps({"candidates": [candidate], "usageMetadata": usage})
    if request.kind == "main":
        return Response(200, f"data: {body}\n\n", content_type="text/event-stream")
    return Response(200, body)


def refuse(error: Error, windows: Windows) -> Response:
    code, status = _ERRORS[error]
    details: list[Json] = []
    if error == "usage_limit":
        reason = {"reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"}
        seconds = windows[fullest(windows)].resets_at - int(time.time())
        details = [{"@type": f"{_RPC}ErrorInfo", **reason}, _quota("RequestsPerDay"), _retry(seconds)]
    elif error == "rate_limit":
        details = [_quota("RequestsPerMinute"), _retry(1)]
    body = {"code": code, "status": status, "message": f"Scripted {error}.", "details": details}
    return Response(code, json.dumps({"error": body}))


def look_up(request: Request, windows: Windows) -> Response:
    if request.path.endswith(":countTokens"):
        return Response(200, json.dumps({"totalTokens": len(request.text) // 4}))
    return NOT_FOUND


def _quota(name: str) -> Json:
    return {"@type": f"{_RPC}QuotaFailure", "violations": [{"quotaId": name}]}


def _retry(seconds: int) -> Json:
    return {"@type": f"{_RPC}RetryInfo", "retryDelay": f"{seconds}s"}
