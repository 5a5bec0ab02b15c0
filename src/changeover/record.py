"""Typed values for the hook path, where importing `dataclasses` would cost more than the whole hook."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self, dataclass_transform

    @dataclass_transform(kw_only_default=True, frozen_default=True)
    class Record:
        def replace(self, **changes: Any) -> Self: ...

        @classmethod
        def from_json(cls, fields: dict[str, Any]) -> Self: ...

else:

    class Record(type(sys.implementation)):  # `types.SimpleNamespace`, without the import
        """Declared like a frozen, keyword-only dataclass."""

        def __init_subclass__(cls):
            fields = cls.__annotations__
            cls._fields = fields.keys()
            cls._defaults = {name: value for name, value in vars(cls).items() if name in fields}

        def __init__(self, **given):
            super().__init__(**self._defaults | given)
            if wrong := vars(self).keys() ^ self._fields:
                raise TypeError(f"{type(self).__name__}: missing or unknown fields {sorted(wrong)}")

        def replace(self, **changes):
            return type(self)(**vars(self) | changes)

        @classmethod
        def from_json(cls, fields):
            """Build a record, and those inside it, from stored JSON.

            Fields that a later release added are ignored. A value of the wrong type raises `TypeError`.
            """
            names = vars(sys.modules[cls.__module__])
            known = (item for item in cls.__annotations__.items() if item[0] in fields)
            return cls(**{name: _read(fields[name], annotation, names) for name, annotation in known})


_PLAIN: dict[str, type | tuple[type, ...]] = {"str": str, "bool": bool, "int": int, "float": (int, float)}


def _read(value: Any, annotation: str, names: dict[str, Any]) -> Any:
    """Annotations are read as text, and looked up in `names`, as a hook cannot afford to import `typing`."""
    if annotation == "Any" or (value is None and annotation.endswith(" | None")):
        return value
    name, _, inner = annotation.removesuffix(" | None").partition("[")
    if name == "Sequence":
        if isinstance(value, list):
            return [_read(item, inner[:-1], names) for item in value]
    elif name == "Mapping":
        if isinstance(value, dict):
            return _read_entries(value, inner[:-1].partition(", ")[2], names)
    elif hasattr(names.get(name), "from_json"):
        if isinstance(value, dict):
            return names[name].from_json(value)
    elif inner or isinstance(value, _PLAIN.get(name, str)):  # other names are `Literal`s, which gain values
        return value
    raise TypeError(f"{type(value).__name__} is not {annotation}")


def _read_entries(mapping: dict[str, Any], annotation: str, names: dict[str, Any]) -> dict[str, Any]:
    """An entry of another type is left out, like a field that is not known."""
    entries = {}
    for key, value in mapping.items():
        try:
            entries[key] = _read(value, annotation, names)
        except TypeError:
            continue
    return entries
