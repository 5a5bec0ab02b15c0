"""Which of Grok Build's errors mean that the quota is spent."""

import re

from changeover.agents.shared.resets import reset_time
from changeover.readings.limits import Refusal

# The weekly limit is filed as `invalid_request` and a passing 429 as `rate_limit`, so only the words tell.
_LIMIT_WORDS = re.compile(
    r"status 402\b|free-usage-exhausted|usage balance exhausted|spending[ -](?:limit|cap)"
    r"|status 403\b.{0,500}\bcredits\b|(?:out of|insufficient|all available) credits"
    r"|hit your (?:weekly|monthly|free usage) limit",
    re.I,
)


def parse_refusal(message: str, at: float) -> Refusal | None:
    """`message` is from a record that Grok Build itself wrote about a failed request."""
    return Refusal(at=at, resets_at=reset_time(message, at)) if _LIMIT_WORDS.search(message) else None
