"""Something that the user should hear of."""

from typing import Literal

from msgspec import Struct


class Notice(Struct, frozen=True):
    kind: Literal["switch", "return", "error", "threshold_warning"]
    reason: str
    source: str | None = None
    """The model that had the work."""
    target: str | None = None
    """The model that has it now, or would get it next."""
    resets_at: float | None = None
