"""Turning stored JSON into a typed value, even if a later release wrote it."""

from typing import Any, TypeVar

from msgspec import ValidationError, convert
from msgspec.structs import asdict

from changeover.fastpath.values import to_json

Json = dict[str, Any]
Value = TypeVar("Value")

_MAPPING_ENTRY = "[...]"  # how msgspec's errors name any entry of a dict


def serialize(value: object) -> str:
    """Return compact ASCII JSON. Unlike msgspec, this takes any text, even half of a surrogate pair."""
    return to_json(value, asdict)


def stored_value(fields: dict[str, Any], kind: type[Value]) -> Value:
    """Leave out unknown fields, unknown choices and entries of an unknown form. Other faults raise.

    `fields` may be changed.
    """
    while True:
        try:
            return convert(fields, kind)
        except ValidationError as error:
            problem, _, path = str(error).rstrip("`").partition(" - at `$")
            if _MAPPING_ENTRY in path:
                _drop_faulty_entry(fields, kind, value_at(fields, path.partition(_MAPPING_ENTRY)[0]), error)
            elif problem.startswith("Invalid enum value"):
                remove_at(fields, path)
            else:
                raise


def value_at(value: Any, path: str) -> Any:
    """What a path from a msgspec error, such as `.message.content[0]`, leads to."""
    for step in _steps(path):
        value = value[step]
    return value


def remove_at(value: Any, path: str) -> None:
    *parents, last = _steps(path)
    for step in parents:
        value = value[step]
    del value[last]


def _steps(path: str) -> list[str | int]:
    names = path.replace("[", ".").replace("]", "").split(".")[1:]
    return [int(name) if name.isdigit() else name for name in names]


def _drop_faulty_entry(
    fields: dict[str, Any], kind: type[Value], mapping: dict[str, Any], error: ValidationError
) -> None:
    """The error does not say which entry it means, so they are put back one by one until it comes again."""
    entries = dict(mapping)
    mapping.clear()
    for key, entry in entries.items():
        mapping[key] = entry
        try:
            convert(fields, kind)
        except ValidationError as again:
            if str(again) == str(error):
                del mapping[key]
