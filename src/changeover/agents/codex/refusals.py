"""Which of Codex's errors mean that the quota is spent."""

import re
from typing import Any

from changeover.agents.fields import text
from changeover.agents.shared.resets import reset_time
from changeover.readings.limits import Refusal

# For errors with no code: those of older releases, of `exec --json`, and of a failed compaction.
_LIMIT_WORDS = re.compile(
    r"You(?:['’]ve| have) (?:hit|reached) (?:usage )?your (?:usage|spend(?:ing)?) (?:limit|cap)"
    r"|You['’]re out of Codex messages|Your workspace is out of credits",
    re.I,
)


def parse_refusal(error: dict[str, Any], at: float) -> Refusal | None:
    """`error` is one that Codex itself wrote as the end of a turn."""
    message = " ".join((text(error.get("message")) or "").split())
    code = error.get("codex_error_info")
    if code == "usage_limit_exceeded" or (code in (None, "other") and _LIMIT_WORDS.search(message)):
        return Refusal(at=at, resets_at=reset_time(message, at))
    return None
