"""One usage limit: how full it is, when it resets, and whether the pace lasts until then."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict

from changeover.fastpath import windows
from changeover.fastpath.windows import DAY as DAY
from changeover.fastpath.windows import FIVE_HOURS as FIVE_HOURS
from changeover.fastpath.windows import HOUR as HOUR
from changeover.fastpath.windows import WEEK as WEEK


class Window(Struct, frozen=True, kw_only=True):
    """The status line needs the arithmetic too, so that is in `fastpath.windows`."""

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
        return windows.name(asdict(self))

    @property
    def label(self) -> str:
        return windows.label(asdict(self))

    @property
    def expires_at(self) -> float:
        return windows.expires_at(asdict(self))

    def binds(self, model_id: str | None) -> bool:
        return windows.binds(asdict(self), model_id)

    def is_fresh(self, exact_at: float, now: float) -> bool:
        return windows.is_fresh(asdict(self), exact_at, now)

    def is_far_below(self, other: "Window") -> bool:
        return windows.is_far_below(asdict(self), asdict(other))

    def followed_by(self, new: "Window", *, exact: bool) -> "Window":
        return Window(**windows.followed_by(asdict(self), asdict(new), exact=exact))

    def runs_out_at(self, now: float) -> float | None:
        return windows.runs_out_at(asdict(self), now)
