"""What the policy is asked, and what it answers. The rules themselves are in `policy`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from changeover.core import wording
from changeover.core.tasks import Session
from changeover.core.windows import Window

# "request" is the user's own `changeover switch`. The word is stored in files that older runs read.
Moment = Literal["start", "refusal", "outage", "tool", "turn_end", "prompt", "request"]
Action = Literal["stay", "warn", "ask", "switch", "wait"]
Cause = Literal["start", "refusal", "outage", "threshold", "near_limit", "return", "context", "user"]

# Marks on a window: the user chose to go on past the threshold; the user has been warned.
WAIVED, WARNED = "waived", "warned"
# A mark on a full window: the agent is winding its turns down within a free allowance.
IN_GRACE = "grace"


class Rules(Struct, frozen=True, kw_only=True):
    warn_percent: float
    switch_percent: float
    recovered_percent: float
    cooldown_seconds: float
    ask_first: bool
    switch_on_refusal: bool
    wait_for_task: bool
    wait_for_subagents: bool
    wait_if_busy: bool
    max_heartbeats: int
    fresh_at: str | None
    outage_seconds: float | None = None


class Outage(Struct, frozen=True, kw_only=True):
    """A model's turns are dying of an overload, a throttle, a server's error or a network fault."""

    since: float
    """When the model was last seen to work."""
    deaths: int
    """How many turns have died since then."""
    at: float
    """When the last of them died."""
    until: float
    """When the model may be tried again."""


class Standing(Struct, frozen=True, kw_only=True):
    """One model of the chain."""

    name: str
    available: bool = True
    """Installed, enabled, and not just now failing to launch."""
    windows: Sequence[Window] = ()
    refused_until: float | None = None
    is_reset_guessed: bool = False
    """Whether its last refusal gave no reset, so that `refused_until` is, or was, only a time to retry."""
    may_pay: bool = False
    """Whether it may answer with a full window, from credits that the user has bought."""
    outage: Outage | None = None

    def at_or_over(self, percent: float, now: float) -> list[Window]:
        """The open windows that are that full, the fullest first."""
        full = [w for w in self.windows if w.used_percent >= percent and w.expires_at > now]
        return sorted(full, key=lambda window: -window.used_percent)

    def exhausted_until(self, now: float) -> float | None:
        until = max([self.refused_until or now, *(w.expires_at for w in self.at_or_over(100, now))])
        return until if until > now else None

    def awaits_retry(self, now: float) -> bool:
        """Whether `exhausted_until` is our own guess, and no reset that the provider has stated."""
        until = self.exhausted_until(now)
        if until is None or any(window.resets_at == until for window in self.at_or_over(100, now)):
            return False
        return self.is_reset_guessed or until != self.refused_until

    def down_until(self, now: float) -> float | None:
        """The end of the pause after an outage. A clock that was set back ends it."""
        return self.outage.until if self.outage and self.outage.at <= now < self.outage.until else None


class Situation(Struct, frozen=True, kw_only=True):
    moment: Moment
    chain: Sequence[Standing]
    current: str | None = None
    left: Mapping[str, Sequence[str]] = {}
    """Models left because of a limit, the earliest first, each with the windows that were full."""
    switched_at: float | None = None
    headless: bool = False
    can_hold: bool = False
    """At a prompt: a person typed it into an idle session, it is whole as text, and a supervisor lives."""
    background_tasks: int = 0
    task_in_progress: bool = False
    heartbeats: int = 0
    band: str | None = None
    wanted: str | None = None
    """At the user's own switch: the model that the user named. None means the next one."""
    fresh: bool = False
    force: bool = False

    @property
    def is_refused(self) -> bool:
        """Whether a refusal binds the current model."""
        return any(model.refused_until for model in self.chain if model.name == self.current)


class Decision(Struct, frozen=True, kw_only=True):
    action: Action
    reason: str
    cause: Cause | None = None
    target: str | None = None
    """Where the work goes, or would go if it were not delayed."""
    windows: Sequence[str] = ()
    """The current model's windows that brought this about."""
    until: float | None = None
    """When the limit that matters here resets."""
    is_retry: bool = False
    """Whether `until` is no reset, but only the time of the next try."""
    fresh: bool = False
    delayed: bool = False
    """The switch is due, but must wait. At a prompt this is one heartbeat."""

    @property
    def needs_handoff(self) -> bool:
        """Whether the limit is so near that the handoff should be ready, even if the work stays for now."""
        return self.cause in ("refusal", "threshold")

    @property
    def waits_for(self) -> str | None:
        """With every model spent: the one that resets first."""
        return self.target if self.action == "wait" else None

    def time_note(self, now: float) -> str:
        """What follows the reason, to say when that ends. It is empty if no time is known."""
        return wording.time_note(self.until, now, self.waits_for, is_retry=self.is_retry)


class StartQuestion(Struct, frozen=True, kw_only=True):
    """What to ask a user who wants to start at a model that is near its limit, or spent."""

    reason: str
    until: float | None
    is_retry: bool
    if_accepted: Decision
    if_declined: Decision | None
    """None if no other model has quota."""

    def time_note(self, now: float) -> str:
        return wording.time_note(self.until, now, is_retry=self.is_retry)


class Carrier(Struct, frozen=True):
    """One way for the work to reach the next agent."""

    kind: Literal["own_session", "conversation", "written_session", "handoff"]
    """The target's own session; another model's, resumed; one that we write; the handoff alone."""
    session: Session | None = None
    owner: str | None = None
    """The model that last worked in `session`."""
