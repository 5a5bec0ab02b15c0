"""Which of Gemini CLI's errors mean that a quota is spent, and for which models."""

import re

from changeover.agents.shared.resets import reset_time
from changeover.readings.limits import Refusal

# The CLI itself waits out any shorter delay (0.72.0).
_LONGEST_RETRY_SECONDS = 300
_LONGEST_ERROR_CHARS = 20_000

_WHOLE_ACCOUNT = re.compile(r"\bspend(?:ing)?\s+cap\b|INSUFFICIENT_G1_CREDITS_BALANCE", re.I)
_FINAL = re.compile(
    r"""quotaId[\\":\s]+[\w-]*(?:PerDay|Daily)|exhausted your daily quota|limit:\s*0(?!\d|\.\d)"""
)
_FINAL_UNLESS_BRIEF = re.compile(r"QUOTA_EXHAUSTED|Usage limit reached for")
_DELAY = re.compile(r"""(?:retryDelay[\\":\s]+|[Rr]etry (?:in|after) )(\d{1,9}(?:\.\d+)?)s""")
_NAMED_MODEL = re.compile(r"limit reached for (?:all )?([\w.-]+)")
_FAMILY = re.compile(r"\b(?:flash-lite|flash|pro)\b")


def parse_refusal(error: str, at: float, model: str | None = None) -> Refusal | None:
    """`error` is the API's body, or what the CLI made of it. `model` is the one that was asked."""
    error = error[:_LONGEST_ERROR_CHARS]
    if _WHOLE_ACCOUNT.search(error):
        return Refusal(at=at)
    delay = _DELAY.search(error)
    resets_at = at + float(delay[1]) if delay else reset_time(error, at)
    is_long = resets_at is not None and resets_at - at > _LONGEST_RETRY_SECONDS
    is_final = _FINAL.search(error) or (resets_at is None and _FINAL_UNLESS_BRIEF.search(error))
    if not (is_final or (is_long and re.search(r"quota|limit|retry", error, re.I))):
        return None
    named = _NAMED_MODEL.search(error)
    family = _FAMILY.search((named[1] if named else model or "").lower())
    # A daily quota comes with the delay of the per-minute one, which is not its reset.
    is_reset = is_long or "QUOTA_EXHAUSTED" in error
    return Refusal(at=at, resets_at=resets_at if is_reset else None, scope=family[0] if family else None)
