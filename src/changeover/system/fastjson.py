"""JSON objects that may hold any text, such as half of a surrogate pair, which msgspec refuses."""

from typing import Any

from msgspec.structs import asdict

from changeover.fastpath.values import parse_object as parse_object
from changeover.fastpath.values import to_json

Json = dict[str, Any]


def serialize(value: object) -> str:
    """Return compact ASCII JSON. A `Struct` becomes an object."""
    return to_json(value, asdict)
