"""Checks a record that came from disk, so that a value of the wrong type is damage and not a later crash."""

from __future__ import annotations

from changeover.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Stored = TypeVar("Stored", bound=Record)

_PLAIN: dict[str, type | tuple[type, ...]] = {"str": str, "bool": bool, "int": int, "float": (int, float)}


def checked(record: Stored) -> Stored:
    """Raises `TypeError`, at which `load_document` sets the file aside."""
    for field, annotation in type(record).__annotations__.items():
        if not _fits(getattr(record, field), annotation):
            raise TypeError(f"{field} is not {annotation}")
    return record


def _fits(value: object, annotation: str) -> bool:
    """Annotations are read as text, because a hook cannot afford to import `typing`."""
    if value is None:
        return annotation.endswith(" | None")
    name, _, inner = annotation.removesuffix(" | None").partition("[")
    if name == "Sequence":
        return isinstance(value, list | tuple) and all(_fits(item, inner[:-1]) for item in value)
    if name == "Mapping":
        kind = inner[:-1].partition(", ")[2]
        return isinstance(value, dict) and all(_fits(item, kind) for item in value.values())
    if isinstance(value, Record):
        return checked(value) is value
    return bool(inner) or isinstance(value, _PLAIN.get(name, str))  # other bare names are `Literal` strings
