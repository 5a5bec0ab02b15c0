"""What is known of one account's limits, and how a new reading changes it. No I/O, no clock."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from changeover.core.windows import FIVE_HOURS, Window

Source = Literal["hook", "transcript", "cli", "manual"]

# For this long a refusal outranks a meter that disagrees, and replies that were already under way.
_FRESH_SECONDS = 120
_UNKNOWN_RESET_SECONDS = 300
_REPEAT_SECONDS = 30


def _is_ahead(moment: float | None, now: float) -> bool:
    """Whether `moment` was stamped by a clock that has since been set back."""
    return moment is not None and moment > now + _FRESH_SECONDS


class Refusal(Struct, frozen=True, kw_only=True):
    """An agent's own error record saying that its quota is spent."""

    at: float
    resets_at: float | None = None
    scope: str | None = None
    """If only some models were refused: their family, such as `opus`, or their `provider/`."""
    spared: str | None = None
    """A family that has a limit of its own, though its name contains `scope`."""
    streak: int = 0
    """How many refusals came before this one with no reply in between."""
    is_told: bool = False
    """Whether the user's channels have heard of it."""

    @property
    def until(self) -> float:
        """When to try again. It backs off when the reset is unknown, or has proved wrong."""
        doubling = 1 << min(self.streak, 10)
        if self.resets_at is None or self.resets_at <= self.at:
            return self.at + min(_UNKNOWN_RESET_SECONDS * doubling, FIVE_HOURS)
        return max(self.resets_at, self.at + min(_REPEAT_SECONDS * (doubling - 1), FIVE_HOURS))

    def is_over_by(self, moment: float) -> bool:
        """Whether a sign of quota at `moment` is late enough to be believed."""
        return moment > min(self.until, self.at + _FRESH_SECONDS)

    def covers(self, model_id: str | None) -> bool:
        if self.scope is None or model_id is None:
            return True
        if self.scope.endswith("/"):
            # An id that names no provider may well be this one's.
            return "/" not in model_id or model_id.lower().startswith(self.scope)
        return self.scope in model_id.lower() and not (self.spared and self.spared in model_id.lower())


class Reading(Struct, frozen=True, kw_only=True):
    """What one look at a transcript, a status line or a CLI showed."""

    source: Source = "transcript"
    windows: Sequence[Window] = ()
    refusal: Refusal | None = None
    """Set only while no real reply has followed it."""
    replied_at: float | None = None
    model_id: str | None = None
    """The model that replied."""
    hidden_at: float = 0
    """When a reply last used quota, but gave other limits in place of the account's."""

    @property
    def outcome_times(self) -> set[float]:
        """The times of its reply and its refusal, by which a new one is told from one already seen."""
        return set(filter(None, (self.replied_at, self.refusal.at if self.refusal else None)))

    @property
    def is_exact(self) -> bool:
        """Whether the figures are current. A session only repeats those that it last heard."""
        return self.source in ("cli", "manual")


class Limits(Struct, frozen=True, kw_only=True):
    windows: Sequence[Window] = ()
    refusals: Sequence[Refusal] = ()
    """Lapsed ones stay until a reply, so that a streak is noticed."""
    observed_at: float | None = None
    source: Source | None = None
    asked_at: float = 0
    """When the CLI was last asked, whether or not it knew."""
    exact_at: float = 0
    """Readings from before this are out of date."""
    working_at: float = 0
    """The latest sign of quota. It outdates a refusal that is no longer fresh."""
    dismissed_at: float = 0
    """When the user last said that there is quota. That outdates any refusal."""
    hidden_at: float = 0
    """If this is after `observed_at`, the windows are known to be behind."""
    foreign_until: float = 0
    """The end of the latest conversation that came from another account. What it shows is that account's."""

    def open_windows(self, now: float, model_id: str | None = None) -> list[Window]:
        """The unexpired windows that bind `model_id`."""
        return [window for window in self.windows if window.expires_at > now and window.binds(model_id)]

    def refused_until(self, now: float, model_id: str | None = None) -> float | None:
        refusals = (refusal for refusal in self.refusals if refusal.covers(model_id))
        until = max(
            ((r.resets_at or now) if _is_ahead(r.at, now) else r.until for r in refusals), default=now
        )
        return until if until > now else None

    def marked(self, names: Sequence[str], mark: str) -> Limits:
        due = [w.name in names and mark not in w.marks for w in self.windows]
        pairs = zip(self.windows, due, strict=True)
        return replace(self, windows=[replace(w, marks=[*w.marks, mark]) if d else w for w, d in pairs])

    def with_refusals_told(self) -> Limits:
        return replace(self, refusals=[replace(refusal, is_told=True) for refusal in self.refusals])

    def after(self, reading: Reading, recovered_percent: float, now: float) -> Limits:
        foreign_until = 0 if _is_ahead(self.foreign_until, now) else self.foreign_until

        def counts(moment: float | None) -> bool:
            return moment is not None and moment > foreign_until and not _is_ahead(moment, now)

        reading = replace(
            reading,
            replied_at=reading.replied_at if counts(reading.replied_at) else None,
            windows=[window for window in reading.windows if counts(window.seen_at)],
        )
        limits = self._redated(now)._with_windows(reading, recovered_percent, now)
        if self.hidden_at < reading.hidden_at <= now:
            limits = replace(limits, hidden_at=reading.hidden_at)
        limits = limits._without_ended_refusals(reading, recovered_percent)
        if reading.refusal is None or not counts(reading.refusal.at):
            return limits
        windows = [w for w in reading.windows or self.windows if w.expires_at > reading.refusal.at]
        return limits._with_refusal(reading.refusal, windows, reading.source)

    def _redated(self, now: float) -> Limits:
        """Correct times that lie in the future, which would otherwise outrank every new reading."""
        return replace(
            self,
            refusals=[replace(r, at=now) if _is_ahead(r.at, now) else r for r in self.refusals],
            working_at=0 if _is_ahead(self.working_at, now) else self.working_at,
            dismissed_at=0 if _is_ahead(self.dismissed_at, now) else self.dismissed_at,
        )

    def _with_windows(self, reading: Reading, recovered_percent: float, now: float) -> Limits:
        fresh = [window for window in reading.windows if window.is_fresh(self.exact_at, now)]
        if not fresh:
            return self
        known = {window.name: window for window in self.windows if window.expires_at > now}
        kept = {} if reading.source == "cli" else dict(known)  # only the CLI lists them all
        if reading.source == "manual" and fresh[0].used_percent < recovered_percent:
            kept = {name: window for name, window in kept.items() if window.used_percent < 100}
        for window in fresh:
            old = known.get(window.name)
            kept[window.name] = old.followed_by(window, exact=reading.is_exact) if old else window
        limits = replace(self, windows=sorted(kept.values(), key=lambda window: window.length_seconds))
        seen_at = max(window.seen_at for window in fresh)
        if reading.is_exact:
            limits = replace(limits, exact_at=seen_at)
        return limits._observed(seen_at, reading.source)

    def _without_ended_refusals(self, reading: Reading, recovered_percent: float) -> Limits:
        working_at = reading.replied_at or 0
        if reading.windows and not reading.refusal:
            fullest = max(reading.windows, key=lambda window: window.used_percent)
            if fullest.used_percent < recovered_percent and reading.source == "manual":
                return replace(self, refusals=[], dismissed_at=fullest.seen_at)
            if fullest.used_percent < recovered_percent:
                working_at = max(working_at, fullest.seen_at)
        if working_at <= self.working_at:
            return self
        standing = [r for r in self.refusals if not (r.covers(reading.model_id) and r.is_over_by(working_at))]
        return replace(self, refusals=standing, working_at=working_at)

    def _with_refusal(self, refusal: Refusal, windows: Sequence[Window], source: Source) -> Limits:
        # A message gives the reset only to the minute, if at all. A full window has it to the second.
        resets = [w.resets_at for w in windows if w.used_percent >= 100 and w.scope in (None, refusal.scope)]
        refusal = replace(refusal, resets_at=max(filter(None, [refusal.resets_at, *resets]), default=None))
        previous = next((known for known in self.refusals if known.scope == refusal.scope), None)
        is_old = refusal.at <= max(self.dismissed_at, previous.at if previous else 0)
        if is_old or refusal.is_over_by(self.working_at):
            return self
        if previous:
            # Two sessions that run into the same limit are not a streak.
            is_same = refusal.at < previous.until
            refusal = replace(
                refusal, streak=previous.streak + (not is_same), is_told=previous.is_told and is_same
            )
        others = [known for known in self.refusals if known is not previous]
        return replace(self, refusals=[*others, refusal])._observed(refusal.at, source)

    def _observed(self, moment: float, source: Source) -> Limits:
        return self if moment <= (self.observed_at or 0) else replace(self, observed_at=moment, source=source)
