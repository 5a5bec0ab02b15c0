"""What Claude Code's error records say besides the provider's words."""

import re

from changeover.agents.engine.failures import classify
from changeover.agents.engine.observations import Failure
from changeover.fastpath.values import count, epoch_seconds, object_at, objects_in, text
from changeover.system.stored import Json

_FAMILIES = "opus|sonnet|haiku|fable"
_FAMILY_IN_WINDOW = re.compile(rf"_({_FAMILIES})\b")
# The message may go on to suggest another model, so the name must be that of the limit.
_FAMILY_IN_WORDS = re.compile(
    rf"\b({_FAMILIES})(?: [\d.]+)?(?:(?: weekly| usage)? limit| requires usage credits)", re.I
)
# Fable's weekly window is not named after it (2.1.358).
FAMILY_OF_WINDOW = {"seven_day_overage_included": "fable"}


def parse_failure(record: Json, fallback_time: float) -> Failure:
    """`record` is one that Claude Code itself marked as an API error."""
    content = object_at(record, "message").get("content")
    shown = text(content) or " ".join(str(block.get("text")) for block in objects_in(content))
    # Claude Code rewords some errors, and then only these fields have the cause (2.1.358).
    details = object_at(record, "apiErrorParams")
    causes = (text(details.get(field)) for field in ("server_message", "compaction_error"))
    message = " ".join([shown, *(cause for cause in causes if cause and cause not in shown)])
    quota = object_at(record, "quotaLimits")
    window = text(quota.get("rateLimitType")) or ""
    family = _FAMILY_IN_WINDOW.search(window) or _FAMILY_IN_WORDS.search(message)
    # Older releases have no `apiError`, and a passing 429 has the same `error` as a limit.
    is_rejected = record.get("error") == "rate_limit" and quota.get("status") == "rejected"
    is_limit = is_rejected or record.get("apiError") == "usage_limit_reached"
    return classify(
        message,
        epoch_seconds(record.get("timestamp")) or fallback_time,
        status=count(record.get("apiErrorStatus")),
        kind="limit" if is_limit else None,
        resets_at=epoch_seconds(quota.get("resetsAt")),
        scope=family[1].lower() if family else FAMILY_OF_WINDOW.get(window),
    )
