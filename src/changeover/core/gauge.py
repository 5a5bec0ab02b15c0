"""How full one session's context is, and what to do about it."""

import os
from collections.abc import Sequence

from msgspec import Struct

from changeover.fastpath import gauge


class Band(Struct, frozen=True, kw_only=True):
    name: str
    symbol: str
    advice: str


BANDS = (
    Band(name="GREEN", symbol="🟢", advice="There is plenty of room. Carry on."),
    Band(name="YELLOW", symbol="🟡", advice="Keep tool output small, and give wide searches to a subagent."),
    Band(name="ORANGE", symbol="🟠", advice="Finish the piece in hand before starting another large one."),
    Band(
        name="RED",
        symbol="🔴",
        advice="Recall is getting worse. Wrap up this step, and suggest `changeover switch --fresh`.",
    ),
    Band(
        name="BLACK",
        symbol="⚫",
        advice="Start nothing new. Say where the work stands, and suggest `changeover switch --fresh`.",
    ),
)
WINDOW_VARIABLE = "CHANGEOVER_WINDOW"
_RANKS = {band.name: rank for rank, band in enumerate(BANDS)}


def reaches(band: str | None, level: str) -> bool:
    """Whether `band` is `level` or worse. An unknown band reaches nothing."""
    return _RANKS.get(band or "", -1) >= _RANKS.get(level.upper(), len(_RANKS))


def window_override() -> int | None:
    """The context size that the user says is right, whatever the agent reports."""
    given = os.environ.get(WINDOW_VARIABLE, "").strip().lower().replace("_", "").replace(",", "")
    digits = given.replace("k", "000").replace("m", "000000")
    return (int(digits) or None) if digits.isdecimal() else None


class ChosenCompaction(Struct, frozen=True, kw_only=True):
    """What the user has set in an agent about where it compacts."""

    window: int | None = None
    """The size within which it compacts, if the model holds that much."""
    share: float | None = None
    """It compacts at this share of the window at the latest."""
    limit: int | None = None
    """It compacts at this fill at the latest."""


class Gauge(Struct, frozen=True, kw_only=True):
    """Token counts as the agent reports them. Unknown is None, never zero."""

    fill: int | None = None
    floor: int | None = None
    """The fill of the session's first real reply: the part that no work put there."""
    compacts_at: int | None = None

    @property
    def is_unknown(self) -> bool:
        return self.fill is None and self.floor is None

    @property
    def working(self) -> int | None:
        return gauge.working_tokens(self.fill, self.floor)

    @property
    def percent_to_compaction(self) -> int | None:
        return gauge.percent_to_compaction(self.fill, self.compacts_at)

    def band(self, edges: Sequence[int]) -> Band | None:
        working = self.working
        return (
            None if working is None else BANDS[gauge.band_rank(working, edges, self.floor, self.compacts_at)]
        )
