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
    """The time in an ISO 8601 string, or in a number of seconds or milliseconds. With no zone it is UTC."""
    if not isinstance(value, str):
        figure = number(value)
        return figure / 1000 if figure and figure > 1e11 else figure or None
    try:
        if value.endswith("Z") and value[4:17:3] == "--T::":
            return _utc_seconds(value)
        from datetime import UTC, datetime

        moment = datetime.fromisoformat(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _utc_seconds(iso: str) -> float:
    """The form that agents write on every line, read without the cost of importing `datetime`."""
    # Counting from March puts each leap day at the end of its year.
    year, month = divmod(int(iso[:4]) * 12 + int(iso[5:7]) - 3, 12)
    days = (
        year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + int(iso[8:10]) - 719469
    )
    return days * 86400 + int(iso[11:13]) * 3600 + int(iso[14:16]) * 60 + float(iso[17:-1])
