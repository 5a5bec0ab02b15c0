"""What is known of one account's limits, and how a new reading changes it. No I/O, no clock."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from changeover.core.decisions import IN_GRACE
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
    """An agent's own record that its quota is spent: an error, or a turn that it cut short or demoted."""

    at: float
    resets_at: float | None = None
    scope: str | None = None
    """If only some models were refused: their family, such as `opus`, or their `provider/`."""
    spared: str | None = None
    """A family that has a limit of its own, though its name contains `scope`."""
    windows: Sequence[str] = ()
    """The names of the windows that were full, as far as that is known."""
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

    @property
    def is_reset_guessed(self) -> bool:
        return self.until != self.resets_at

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


class Credits(Struct, frozen=True, kw_only=True):
    """Whether an account has bought credits that pay for its use beyond a full window."""

    are_usable: bool
    at: float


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
    credits: Credits | None = None
    is_in_grace: bool = False
    """Whether the agent is winding its turn down, which ends in a refusal with no error."""
    is_live: bool = False
    """Whether the windows came with a reply as it arrived."""

    @property
    def outcome_times(self) -> set[float]:
        """The times of its reply and its refusal, by which a new one is told from one already seen."""
        return set(filter(None, (self.replied_at, self.refusal.at if self.refusal else None)))

    @property
    def is_exact(self) -> bool:
        """Whether the figures are current. A session only repeats those that it last heard."""
        return self.source in ("cli", "manual")

    def outranks(self, window: Window, known: Window) -> bool:
        """Whether our `window` replaces the `known` figure even if it is lower, as after an early reset."""
        # A status line is drawn at any time, but its figures are those of the session's last reply.
        heard_at = window.seen_at if self.is_live or self.source == "transcript" else self.replied_at or 0
        return self.is_exact or (heard_at > known.seen_at and window.is_far_below(known))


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
    credits: Credits | None = None

    def open_windows(self, now: float, model_id: str | None = None) -> list[Window]:
        """The unexpired windows that bind `model_id`."""
        return [window for window in self.windows if window.expires_at > now and window.binds(model_id)]

    def refused_until(self, now: float, model_id: str | None = None) -> float | None:
        refusals = (refusal for refusal in self.refusals if refusal.covers(model_id))
        until = max(
            ((r.resets_at or now) if _is_ahead(r.at, now) else r.until for r in refusals), default=now
        )
        return until if until > now else None

    def is_reset_guessed(self, model_id: str | None) -> bool:
        """Whether the refusal that binds `model_id` longest, lapsed or not, ends at a time of our choice."""
        last = max((r for r in self.refusals if r.covers(model_id)), key=lambda r: r.until, default=None)
        return last is not None and last.is_reset_guessed

    def may_pay(self, now: float, model_id: str | None) -> bool:
        """Whether bought credits may pay for a reply. A refusal shows that there were none at its time."""
        refused_at = max((r.at for r in self.refusals if r.covers(model_id) and r.until > now), default=0)
        if self.credits is None:
            return not refused_at
        return self.credits.are_usable and self.credits.at > refused_at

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
        if reading.credits and counts(reading.credits.at):
            limits = limits._with_credits(reading.credits, now)
        if reading.is_in_grace:
            limits = limits.marked([w.name for w in limits.windows if w.used_percent >= 100], IN_GRACE)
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
            kept[window.name] = (
                old.followed_by(window, exact=reading.outranks(window, old)) if old else window
            )
        limits = replace(self, windows=sorted(kept.values(), key=lambda window: window.length_seconds))
        # One model's own limit says nothing of how fresh the account's figures are.
        seen_at = max((w.seen_at for w in fresh if reading.is_exact or w.scope is None), default=0)
        if reading.is_exact:
            limits = replace(limits, exact_at=seen_at)
        return limits._observed(seen_at, reading.source)

    def _with_credits(self, credits: Credits, now: float) -> Limits:
        is_old = self.credits and credits.at < self.credits.at and not _is_ahead(self.credits.at, now)
        return self if is_old else replace(self, credits=credits)

    def _without_ended_refusals(self, reading: Reading, recovered_percent: float) -> Limits:
        limits = self._after_reply(reading.replied_at or 0, reading.model_id)
        if reading.refusal or not reading.windows:
            return limits
        shared = [window for window in reading.windows if window.scope is None]
        if shared and all(window.used_percent < recovered_percent for window in shared):
            seen_at = max(window.seen_at for window in shared)
            if reading.source == "manual":
                return replace(limits, refusals=[], dismissed_at=seen_at)
            limits = replace(limits, working_at=max(limits.working_at, seen_at))
        ended = [refusal for refusal in limits.refusals if _is_lifted(refusal, reading, recovered_percent)]
        # Their transcripts are read again, and must not bring them back.
        dismissed_at = max([limits.dismissed_at, *(refusal.at for refusal in ended)])
        standing = [refusal for refusal in limits.refusals if refusal not in ended]
        return replace(limits, refusals=standing, dismissed_at=dismissed_at)

    def _after_reply(self, replied_at: float, model_id: str | None) -> Limits:
        """A reply ends the refusals before it, and outdates the full windows that came with them."""
        if replied_at <= self.working_at:
            return self
        ended = [r for r in self.refusals if r.covers(model_id) and r.is_over_by(replied_at)]
        limits = replace(self, refusals=[r for r in self.refusals if r not in ended], working_at=replied_at)
        if not ended or (self.credits and self.credits.are_usable):
            return limits
        since = min(replied_at, max(refusal.at for refusal in ended) + _FRESH_SECONDS)
        kept = [
            w for w in self.windows if w.used_percent < 100 or w.seen_at >= since or not w.binds(model_id)
        ]
        if len(kept) == len(self.windows):
            return limits
        return replace(limits, windows=kept, exact_at=max(self.exact_at, since))

    def _with_refusal(self, refusal: Refusal, windows: Sequence[Window], source: Source) -> Limits:
        # A message gives the reset only to the minute, if at all. A full window has it to the second.
        full = [w for w in windows if w.used_percent >= 100 and w.scope in (None, refusal.scope)]
        resets_at = max(filter(None, [refusal.resets_at, *(w.resets_at for w in full)]), default=None)
        # The account's window may be full as well, but its reset does not lift one model's own limit.
        causes = [window.name for window in full if window.scope == refusal.scope]
        refusal = replace(refusal, resets_at=resets_at, windows=causes)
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


def _is_lifted(refusal: Refusal, reading: Reading, recovered_percent: float) -> bool:
    """Whether a reading's windows show that the limit behind `refusal` has been reset."""
    binding = [window for window in reading.windows if window.scope in (None, refusal.scope)]
    if not binding or any(window.used_percent >= 100 for window in binding):
        return False
    seen_at = min(window.seen_at for window in binding)
    emptied = {window.name for window in binding if window.used_percent < recovered_percent}
    if refusal.windows and emptied.issuperset(refusal.windows):
        # The meter agreed with the refusal before, so when it is asked it is believed at once.
        return seen_at > refusal.at if reading.is_exact else refusal.is_over_by(seen_at)
    # A model's own limit is not lifted by the room that its account has.
    is_about_it = any(window.scope == refusal.scope for window in binding) or (
        reading.model_id is not None and refusal.covers(reading.model_id)
    )
    return is_about_it and len(emptied) == len(binding) and refusal.is_over_by(seen_at)
