"""What Codex's errors say besides the provider's words."""

import re

from changeover.agents.engine.failures import classify
from changeover.agents.engine.observations import Failure, FailureKind
from changeover.fastpath.values import count, object_at, text
from changeover.system.stored import Json

_KINDS: dict[str, FailureKind] = {
    "usage_limit_exceeded": "limit",
    "server_overloaded": "outage",
    "internal_server_error": "outage",
    "context_window_exceeded": "other",
}
_NAMED_MODEL = re.compile(r"usage limit for (\S+)\.\s+Switch to another model")


def parse_failure(error: Json, at: float) -> Failure:
    """`error` is one that Codex itself wrote as the end of a turn. That of `exec --json` has no code."""
    message, code = text(error.get("message")) or "", error.get("codex_error_info")
    # A code with a status is an object: `{"http_connection_failed": {"http_status_code": 402}}`.
    details = object_at(code, next(iter(object_at(code)), ""))
    named = _NAMED_MODEL.search(message)
    return classify(
        message,
        at,
        status=count(details.get("http_status_code")),
        kind=_KINDS.get(text(code) or ""),
        scope=named[1].lower() if named else None,
    )
