"""Values out of vendor JSON, where any field may be missing, null or of another type. On the hook path."""

from datetime import UTC, datetime

from changeover.system.fastjson import Json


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
    return value if isinstance(value, int | float) and type(value) is not bool and 0 <= value < 1e14 else None


def count(value: object) -> int | None:
    """A token count. Zero is what agents write when they do not know."""
    return int(number(value) or 0) or None


def epoch_seconds(value: object) -> float | None:
    """The time in an ISO 8601 string, or in a number of seconds or milliseconds. With no zone it is UTC."""
    if not isinstance(value, str):
        figure = number(value)
        return figure / 1000 if figure and figure > 1e11 else figure or None
    try:
        moment = datetime.fromisoformat(value)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
