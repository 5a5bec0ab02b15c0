"""Which of Cursor's errors mean that the quota is spent."""

import re

from changeover.agents.shared.resets import reset_time
from changeover.readings.limits import Refusal

# Not `resource_exhausted`, which an outdated client also gets.
_LIMIT_WORDS = re.compile(
    r"You['’]ve (?:hit|reached) your (?:\w+ ){0,2}limit|You['’]re out of usage|usage limit reached", re.I
)


def parse_refusal(message: str, at: float) -> Refusal | None:
    """The quota is monthly, so a reset that the message does not give is unknown."""
    message = " ".join(message.split())
    found = _LIMIT_WORDS.search(message)
    if found is None or "rate limit" in found[0].lower():
        return None
    return Refusal(at=at, resets_at=reset_time(message[found.start() :], at))
