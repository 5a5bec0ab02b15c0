"""How long Gemini CLI waits out an error, and which models a limit covers."""

import re

from msgspec.structs import replace

from changeover.agents.engine.failures import classify
from changeover.agents.engine.observations import Failure
from changeover.agents.engine.resets import stated_wait
from changeover.agents.engine.wordings import UNPAID

# Asked to wait longer than this, the CLI ends the turn, and nothing tries again (0.72.0).
_LONGEST_RETRY_SECONDS = 30

_DELAY = re.compile(r"""(?:retryDelay[\\":\s]+|[Rr]etry (?:in|after) )(\d{1,9}(?:\.\d+)?)s""")
_NAMED_MODEL = re.compile(r"limit reached for (?:all )?([\w.-]+)")
_FAMILY = re.compile(r"\b(?:flash-lite|flash|pro)\b")


def parse_failure(error: str, at: float, model: str | None = None) -> Failure:
    """`error` is the API's body, or what the CLI made of it. `model` is the one that was asked."""
    delay, named = _DELAY.search(error), _NAMED_MODEL.search(error)
    family = _FAMILY.search((named[1] if named else model or "").lower())
    wait = float(delay[1]) if delay else stated_wait(error)
    failure = classify(
        error,
        at,
        retry_after=wait if delay else None,
        patience=_LONGEST_RETRY_SECONDS,
        # Only with this reason is a brief wait the time to the reset.
        resets_at=at + wait if wait and "QUOTA_EXHAUSTED" in error else None,
        scope=family[0] if family and not re.search(UNPAID, error) else None,
    )
    if failure.refusal and failure.refusal.scope == "flash":
        return replace(failure, refusal=replace(failure.refusal, spared="flash-lite"))
    return failure
