"""Something that the user should hear of."""

from typing import Literal, Self

from msgspec import Struct

from changeover.core.policy import Decision

Kind = Literal["switch", "return", "error", "threshold_warning"]


class Notice(Struct, frozen=True):
    kind: Kind
    reason: str
    source: str | None = None
    """The model that had the work."""
    target: str | None = None
    """The model that has it now, or would get it next."""
    resets_at: float | None = None

    @classmethod
    def about(cls, kind: Kind, decision: Decision, source: str | None) -> Self:
        target = decision.target if decision.action == "switch" else None
        return cls(kind, decision.reason, source, target, decision.until)
