"""What `doctor` reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "note", "warn", "FAIL"]
    text: str
    fix: str | None = None
    """Every failure has one, unless its text already ends in the next step."""
    details: str | None = None
