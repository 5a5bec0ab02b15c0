"""What an agent's own error means: a usage limit, a passing throttle, an outage, or something else."""

import re
from collections.abc import Sequence

from changeover.agents.engine import wordings
from changeover.agents.engine.observations import Failure, FailureKind
from changeover.core.limits import Refusal

# A limit by the minute clears within this.
BRIEF_WAIT_SECONDS = 65
# An error that names no allowance is still a limit if it asks for a longer wait than this.
_LONG_WAIT_SECONDS = 300
_LONGEST_MESSAGE_CHARS = 20_000
_STATUS = re.compile(
    r"(?:^|\b(?:status|statusCode|error|http|code|rejected)\W{1,4})([45]\d\d)\b(?![.,]\d)", re.I
)


def classify(
    message: str,
    at: float,
    *,
    status: int | None = None,
    kind: FailureKind | None = None,
    retry_after: float | None = None,
    patience: float = _LONG_WAIT_SECONDS,
    resets_at: float | None = None,
    scope: str | None = None,
) -> Failure:
    """Judge an error that the agent itself reported at `at`. Never pass it a reply or a tool's output.

    The keywords are what the agent knows besides the words. `kind` is what its own error code means; the
    words can still show a limit. `retry_after` is the wait that the provider asked for, which makes a limit
    if it is longer than the agent's `patience`. `resets_at` and `scope` go into the refusal, if it is one.
    """
    from changeover.agents.engine.resets import reset_time, stated_wait  # It is slow to import.

    message = " ".join(message[:_LONGEST_MESSAGE_CHARS].split())
    words = re.sub(wordings.MISLEADING, "…", message)
    if status is None and (found := _STATUS.search(message)):
        status = int(found[1])
    wait = stated_wait(message) if retry_after is None else retry_after
    retry_at = reset_time(message, at) if wait is None else at + wait
    is_brief = wait is not None and wait <= BRIEF_WAIT_SECONDS
    is_short_term = is_brief or re.search(wordings.SHORT_TERM, words)
    is_spent = status == 402 or re.search(wordings.SPENT, words)
    asks_to_wait = status == 429 or (status is None and retry_after is not None)
    is_throttled = asks_to_wait or is_spent or re.search(wordings.THROTTLED, words)
    longest_wait = _LONG_WAIT_SECONDS if retry_after is None else patience

    if re.search(wordings.UNPAID, words) or re.search(wordings.LONG_TERM, words):
        # Google's daily quota comes with the wait of its per-minute one, which is not the reset.
        kind, retry_at = "limit", None if is_brief else retry_at
    elif (is_spent and not is_short_term) or (is_throttled and retry_at and retry_at - at > longest_wait):
        kind = "limit"
    elif kind is None:
        kind = _lesser_kind(message, status, is_throttled=bool(is_throttled))

    if kind != "limit":
        return Failure(kind=kind, at=at, message=message, retry_at=retry_at)
    refusal = Refusal(at=at, resets_at=resets_at or retry_at, scope=scope)
    return Failure(kind=kind, at=at, message=message, refusal=refusal)


def with_own_wordings(failure: Failure, own_wordings: Sequence[str]) -> Failure:
    """Make `failure` a limit if it holds one of the user's wordings, in any letter case or spacing."""
    message = " ".join(failure.message.casefold().split())
    phrases = (" ".join(wording.casefold().split()) for wording in own_wordings)
    if failure.refusal or not any(phrase and phrase in message for phrase in phrases):
        return failure
    return classify(failure.message, failure.at, kind="limit")


def _lesser_kind(message: str, status: int | None, *, is_throttled: bool) -> FailureKind:
    """The kind of an error that is no limit."""
    if re.search(wordings.BAD_REQUEST, message) or (status and status < 500 and status not in (408, 429)):
        return "other"
    if status not in (None, 429) or re.search(wordings.OUTAGE, message):
        return "outage"
    return "throttled" if is_throttled else "other"


def rejects_request(failure: Failure) -> bool:
    """Whether the same account might be answered if it sent something else."""
    is_about_login = re.search(r"\b401\b|authenticat|unauthori[sz]ed|/login|api key", failure.message, re.I)
    return failure.kind == "other" and not is_about_login
