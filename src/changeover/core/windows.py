"""One usage limit: how full it is, when it resets, and whether the pace lasts until then."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

HOUR = 3600
DAY = 24 * HOUR
FIVE_HOURS = 5 * HOUR
WEEK = 7 * DAY

_NAMES = {FIVE_HOURS: "five_hour", DAY: "daily", WEEK: "weekly", 30 * DAY: "monthly"}
_LABELS = {"five_hour": "5h", "daily": "day", "weekly": "week", "monthly": "month"}
# Servers work the reset time out anew for each response, so it wobbles.
_RESET_WOBBLE_SECONDS = 120


class Window(Struct, frozen=True, kw_only=True):
    length_seconds: float
    used_percent: float
    seen_at: float
    resets_at: float | None = None
    scope: str | None = None
    """Part of a model id, such as `opus`, if the limit covers only that family."""
    trail: Sequence[Sequence[float]] = ()
    """Earlier `[time, percent]` points, at most one for each whole percent."""
    marks: Sequence[str] = ()
    """What has been done about this window, so that it is done once. They end with it."""

    @property
    def name(self) -> str:
        return f"{self._length_name}_{self.scope}" if self.scope else self._length_name

    @property
    def label(self) -> str:
        label = _LABELS.get(self._length_name, self._length_name.replace("_hour", "h"))
        return f"{label} {self.scope}" if self.scope else label

    @property
    def _length_name(self) -> str:
        # By length, never by slot: some plans report the week first, and old ones say 299 minutes.
        for length, name in _NAMES.items():
            if abs(self.length_seconds - length) <= length * 0.05:
                return name
        return f"{round(self.length_seconds / HOUR, 1):g}_hour"

    @property
    def expires_at(self) -> float:
        return self.seen_at + self.length_seconds if self.resets_at is None else self.resets_at

    def followed_by(self, new: Window, *, exact: bool) -> Window:
        """Combine two readings. Use only rises within a window, unless the new figure is `exact`."""
        if self.resets_at and new.resets_at and abs(new.resets_at - self.resets_at) > _RESET_WOBBLE_SECONDS:
            return new if new.seen_at >= self.seen_at else self
        new = replace(new, resets_at=new.resets_at or self.resets_at)
        if new.used_percent < self.used_percent:
            return new if exact or (self.resets_at is None and new.seen_at > self.seen_at) else self
        if new.used_percent == self.used_percent:
            return replace(self, resets_at=new.resets_at)
        moved = int(new.used_percent) > int(self.used_percent)
        trail = [*self.trail, [self.seen_at, self.used_percent]] if moved else self.trail
        return replace(new, trail=trail[-100:], marks=self.marks)

    def runs_out_at(self, now: float) -> float | None:
        """When the present pace fills the window, which may be after its reset. None if unknown."""
        if self.resets_at is None or self.used_percent <= 0:
            return None
        opened = (self.resets_at - self.length_seconds, 0.0)
        # The pace over about the last fifth of the window; a shorter span is mostly noise.
        earlier = [point for point in self.trail if point[0] <= now - self.length_seconds / 5]
        since, percent_then = earlier[-1] if earlier else opened
        if now - since < self.length_seconds / 50 or self.used_percent <= percent_then:
            return None
        percent_per_second = (self.used_percent - percent_then) / (now - since)
        return now + max(0, 100 - self.used_percent) / percent_per_second
