"""What OpenCode's errors say besides the provider's words, which it passes on as they come."""

from changeover.agents.engine.failures import BRIEF_WAIT_SECONDS, classify
from changeover.agents.engine.observations import Failure
from changeover.core.windows import DAY
from changeover.fastpath.values import count, number, object_at, text
from changeover.system.stored import Json

# OpenCode's own free tier says no more than this when the day's allowance is spent.
_OWN_PROVIDER, _FREE_TIER_WORDS = "opencode", "Rate limit exceeded"


def parse_failure(error: Json, at: float, provider: object = None) -> Failure:
    """`error` is one with which OpenCode ended a turn."""
    data = object_at(error, "data")
    message = " ".join(filter(None, (text(data.get("message")), text(data.get("responseBody")))))
    # An error in the middle of a stream is filed as unknown. The other names are OpenCode's own faults.
    if error.get("name") not in ("APIError", "UnknownError"):
        return Failure(kind="other", at=at, message=message)
    asked = str(object_at(data, "responseHeaders").get("retry-after"))
    wait = number(float(asked)) if asked.isdecimal() else None
    return provider_failure(message, at, text(provider), count(data.get("statusCode")), wait)


def provider_failure(
    message: str, at: float, provider: str | None, status: int | None = None, wait: float | None = None
) -> Failure:
    is_free_tier = provider == _OWN_PROVIDER and _FREE_TIER_WORDS in message and wait is None
    return classify(
        message,
        at,
        status=status,
        kind="limit" if is_free_tier else None,
        retry_after=wait,
        patience=BRIEF_WAIT_SECONDS,  # its own longest back-off is 40 s (1.19.5)
        resets_at=at - at % DAY + DAY if is_free_tier else None,  # midnight, UTC
        scope=scope_of(provider),
    )


def scope_of(provider: str | None) -> str | None:
    """One provider's limit leaves the others that OpenCode is logged in to."""
    return provider and f"{provider.lower()}/"
