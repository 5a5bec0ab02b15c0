"""Typed values for the hook path, where importing `dataclasses` would cost more than the whole hook."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self, dataclass_transform

    @dataclass_transform(kw_only_default=True, frozen_default=True)
    class Record:
        def replace(self, **changes: Any) -> Self: ...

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
