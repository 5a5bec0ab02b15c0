"""Values out of JSON that another program wrote, where any field may be missing, null or of another type."""

from __future__ import annotations

# These are the C parts of `datetime` and `json`. Importing `json` itself would double the cost of a hook.
from _datetime import UTC, datetime  # type: ignore[import-not-found]
from _json import encode_basestring_ascii, make_encoder, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]


class _ScannerOptions:
    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


_scan = make_scanner(_ScannerOptions)  # type: ignore[arg-type]


def parse_object(data: bytes) -> Json | None:
    """Return the JSON object in `data`, or None if it holds anything else, such as half a line."""
    source = data.decode("utf-8", "replace").strip("\ufeff \t\r\n")
    try:
        value, end = _scan(source, 0)
    # The scanner reports a syntax error as SystemError while `json.decoder` is not loaded.
    except (StopIteration, ValueError, RecursionError, SystemError):
        return None
    return value if isinstance(value, dict) and end == len(source) else None


def to_json(value: object, convert: Any = None) -> str:
    """Return compact ASCII JSON. `convert` turns a value that JSON lacks into one that it has."""
    encode = make_encoder(None, convert, encode_basestring_ascii, None, ":", ",", False, False, False)
    return "".join(encode(value, 0))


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
        return float((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
    except (ValueError, OverflowError, OSError):
        return None


def pick(record: object, path: str) -> Any:
    """Return the value that `path` names in `record`, or None.

    `a.b` is a field of a field, and the empty path is the record itself. `a|b` is the first of the two that
    has a value. As a step, `type=x` is the last such object in a list, and `a+b` is a sum of token counts.
    """
    for alternative in path.split("|"):
        value = record
        for step in filter(None, alternative.split(".")):
            if "=" in step:
                key, _, wanted = step.partition("=")
                value = next((item for item in objects_in(value)[::-1] if item.get(key) == wanted), None)
            elif "+" in step:
                value = sum(count(object_at(value).get(key)) or 0 for key in step.split("+")) or None
            else:
                value = value.get(step) if isinstance(value, dict) else None
        if value not in (None, ""):
            return value
    return None


def matches(record: Json, conditions: Json) -> bool:
    """Whether each path in `conditions` has one of the listed values or, for True, any that is not empty."""
    return all(
        pick(record, path) if wanted is True else pick(record, path) in wanted
        for path, wanted in conditions.items()
    )
