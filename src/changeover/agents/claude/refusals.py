"""Which of Claude Code's error records mean that the quota is spent."""

import re
from typing import Any

from changeover.agents.fields import epoch_seconds, object_at, objects_in, text
from changeover.agents.shared.resets import reset_time
from changeover.readings.limits import Refusal

# Older releases have no `apiError`, and a passing 429 has the same `error` as a limit. Only the words tell.
_LIMIT_WORDS = re.compile(
    r"\W*(?:You['’]ve (?:hit|reached) your [\w -]{0,40}limit|You['’]re out of (?:extra )?usage"
    r"|(?:Claude [\w ]{0,10}usage|\d+-hour|Session|(?:\w+ )?weekly) limit reached|Credit balance is too low)",
    re.I,
)
_FAMILY = re.compile(r"(?:\b|_)(opus|sonnet|haiku|fable)\b", re.I)


def parse_refusal(record: dict[str, Any], fallback_time: float) -> Refusal | None:
    """`record` is one that Claude Code itself marked as an API error."""
    content = object_at(record, "message").get("content")
    written = text(content) or " ".join(str(block.get("text")) for block in objects_in(content))
    message = " ".join(written.split())
    wording = _LIMIT_WORDS.match(message)
    if record.get("apiError") != "usage_limit_reached" and not wording:
        return None
    at = epoch_seconds(record.get("timestamp")) or fallback_time
    quota = object_at(record, "quotaLimits")
    family = _FAMILY.search(text(quota.get("rateLimitType")) or (wording[0] if wording else ""))
    return Refusal(
        at=at,
        resets_at=epoch_seconds(quota.get("resetsAt")) or reset_time(message, at),
        scope=family[1].lower() if family else None,
    )
