"""JSON through the C code that `json` itself calls. Importing `json` pulls in `re`: 8 ms of a 13 ms hook."""

from __future__ import annotations

from _json import encode_basestring_ascii, make_encoder, make_scanner
from typing import Any

from msgspec.structs import asdict

Json = dict[str, Any]


class _Options:
    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


_scan = make_scanner(_Options)  # type: ignore[arg-type]
_encode = make_encoder(None, asdict, encode_basestring_ascii, None, ":", ",", False, False, False)


def parse_object(data: bytes) -> Json | None:
    """Return the JSON object in `data`, or None if it holds anything else, such as half a line."""
    text = data.decode("utf-8", "replace").strip("\ufeff \t\r\n")
    try:
        value, end = _scan(text, 0)
    # SystemError: what the scanner makes of a syntax error while `json.decoder` is not loaded.
    except (StopIteration, ValueError, RecursionError, SystemError):
        return None
    return value if isinstance(value, dict) and end == len(text) else None


def serialize(value: object) -> str:
    """Return compact ASCII JSON. A `Struct` becomes an object."""
    return "".join(_encode(value, 0))
