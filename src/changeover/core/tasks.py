"""A task is the work. It spans sessions, and each stay in one of them is a leg."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace


class Session(Struct, frozen=True, kw_only=True):
    """One conversation of one agent."""

    agent: str
    id: str
    path: str
    """Where its agent keeps it: the transcript, or the database that holds it."""


class TokenCount(Struct, frozen=True):
    """What one or more requests to a model cost."""

    input: int
    cached: int
    """The part of `input` that the provider read from its cache."""
    output: int

    def __add__(self, other: TokenCount) -> TokenCount:
        return TokenCount(self.input + other.input, self.cached + other.cached, self.output + other.output)


class Leg(Struct, frozen=True, kw_only=True):
    model: str
    started_at: float
    session: Session | None = None
    """None until the agent has said which session it opened."""
    request: str | None = None
    """The held prompt that opened this leg, redacted. Its transcript shows only our launch line."""
    ended_at: float | None = None
    cause: str | None = None
    """Why it ended: a `decisions.Cause`, `exit` or `failure`."""
    reason: str | None = None
    """The same, as a sentence."""
    used_percent: float | None = None
    band: str | None = None
    read_only: bool = False
    ended_idle: bool = False
    """Its agent said that it was idle as the leg ended, and no limit or error had stopped it."""
    folder: str | None = None
    """Where its agent was started."""
    ended_jobs: Sequence[str] = ()
    """The commands, redacted, that were still running and ended with the agent."""


class Task(Struct, frozen=True, kw_only=True):
    id: str
    legs: Sequence[Leg] = ()
    unanswered: str | None = None
    """A prompt, redacted, that the last run ended without getting a reply to."""

    @property
    def sessions(self) -> list[Session]:
        """Each session once, in the order in which the task first reached it."""
        return list({(s.agent, s.id): s for leg in self.legs if (s := leg.session)}.values())

    def model_before(self, model: str | None) -> str | None:
        """The last model other than `model` that had the work."""
        return next((leg.model for leg in reversed(self.legs) if leg.model != model and leg.session), None)

    def with_session(self, session: Session) -> Task:
        """Return the task with `session` in each leg that has it under an earlier path."""
        legs = [
            replace(leg, session=session)
            if leg.session and (leg.session.agent, leg.session.id) == (session.agent, session.id)
            else leg
            for leg in self.legs
        ]
        return replace(self, legs=legs)

    def with_last_leg(self, **changes: object) -> Task:
        return replace(self, legs=[*self.legs[:-1], replace(self.legs[-1], **changes)])
