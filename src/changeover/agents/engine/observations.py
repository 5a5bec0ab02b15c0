"""What a look at a session shows: its gauge, its limits, and the error that ended its last turn."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from changeover.core.gauge import ChosenCompaction, Gauge
from changeover.core.limits import Reading, Refusal

# "throttled" is a 429 that passes by itself. "outage" is an overload, a 5xx or a network fault.
FailureKind = Literal["limit", "throttled", "outage", "other"]


class Failure(Struct, frozen=True, kw_only=True):
    """An agent's own error that ended a turn, and what it means."""

    kind: FailureKind
    at: float
    message: str
    """As the agent gave it. It is not redacted, so it is never stored or sent."""
    refusal: Refusal | None = None
    """Set if it is a limit."""
    retry_at: float | None = None
    """If it is no limit: when the provider asked to be tried again."""


class Observation(Struct, frozen=True, kw_only=True):
    """What the two ends of a transcript, or a status line, show."""

    gauge: Gauge = Gauge()
    reading: Reading = Reading(source="transcript")
    idle: bool | None = None
    """Whether the last turn has ended. Needed only from an agent whose hooks cannot hold a prompt."""
    stalled: bool = False
    """Whether the agent keeps waiting or retrying after its refusal, so that a headless one will not exit."""
    compactions: int | None = None
    """How often the session was compacted. It is set only if the source shows no floor, and then the lowest
    fill seen since the last compaction is remembered as the floor."""
    failure: Failure | None = None
    """The error that ended the last turn, while no reply has followed it."""
    compacts_at: Callable[[ChosenCompaction], int | None] | None = None
    """Where the agent compacts under the user's settings. The gauge has where it would without them."""

    def gauge_with(self, chosen: ChosenCompaction | None) -> Gauge:
        if chosen is None or self.compacts_at is None:
            return self.gauge
        return replace(self.gauge, compacts_at=self.compacts_at(chosen))

    def ending_in(self, failure: Failure | None) -> Observation:
        """This observation with `failure`, and with its refusal if it is a limit."""
        if failure is None:
            return self
        return replace(self, failure=failure, reading=replace(self.reading, refusal=failure.refusal))
