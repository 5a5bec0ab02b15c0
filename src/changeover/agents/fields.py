"""Values out of vendor JSON, where any field may be missing, null or of another type. On the hook path."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.storage.fastjson import Json


def object_at(value: object, *path: str) -> Json:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def number(value: object) -> float | None:
    """A figure that is neither negative nor absurd. NaN fails the comparison too."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number and isinstance(value, int | float) and 0 <= value < 1e14 else None


def count(value: object) -> int | None:
    """A token count. Zero is what agents write when they do not know."""
    return int(number(value) or 0) or None


def epoch_seconds(value: object) -> float | None:
    """The time in an ISO 8601 string, or in a number of seconds or milliseconds."""
    if not isinstance(value, str):
        figure = number(value)
        return figure / 1000 if figure and figure > 1e11 else figure or None
    # The C half of `datetime`. Before Python 3.12 the public module first loads a Python copy of itself.
    from _datetime import datetime  # type: ignore[import-not-found]

    try:
        return float(datetime.fromisoformat(value).timestamp())
    except (ValueError, OverflowError, OSError):
        return None
