"""Which of a provider's errors mean that the quota is spent. OpenCode passes them on as they come."""

import re

from changeover.agents.fields import number, object_at, text
from changeover.agents.protocols import Json
from changeover.agents.shared.resets import reset_time
from changeover.readings.limits import Refusal

# A limit by the minute clears within this, and so does OpenCode's own longest back-off, of 40 s (1.19.5).
LONG_WAIT_SECONDS = 65

_SPENT = re.compile(
    r"usage.?limit|usage exceeded|out of (?:extra usage|credits)|insufficient.(?:quota|balance|credits)"
    r"|credit balance is too low|exceeded your current quota|quota.(?:exceeded|exhausted)"
    r"|(?:daily|weekly|monthly|spend(?:ing)?) limit|per.day",
    re.I,
)
_BRIEF = re.compile(r"per.?min|\b[rt]pm\b|(?:retry|try again) (?:in|after) [\d.]+ ?(?:ms|s)", re.I)
_RATE_LIMITED = re.compile(
    r"rate.?limit|too.many.requests|\b429\b|quota|resource.(?:has been )?exhausted", re.I
)


def parse_refusal(error: Json, at: float, provider: object = None) -> Refusal | None:
    """`error` is one with which OpenCode ended a turn."""
    data = object_at(error, "data")
    message, status = text(data.get("message")) or "", data.get("statusCode")
    if error.get("name") != "APIError" or (number(status) or 0) >= 500:
        return None
    asked = str(object_at(data, "responseHeaders").get("retry-after"))
    wait = number(float(asked)) if asked.isdecimal() else None
    if status == 429 and wait is not None:
        return refusal(at, at + wait, provider) if wait > LONG_WAIT_SECONDS else None
    if status == 402 or says_spent(f"{message} {text(data.get('responseBody')) or ''}"):
        return refusal(at, reset_time(message, at), provider)
    return None


def refusal(at: float, resets_at: float | None, provider: object) -> Refusal:
    """One provider's limit leaves the others that OpenCode is logged in to."""
    name = text(provider)
    return Refusal(at=at, resets_at=resets_at, scope=name and f"{name.lower()}/")


def says_spent(message: str) -> bool:
    return bool(_SPENT.search(message)) and not _BRIEF.search(message)


def says_limited(message: str) -> bool:
    """True of a limit by the minute too."""
    return bool(_SPENT.search(message) or _RATE_LIMITED.search(message))
