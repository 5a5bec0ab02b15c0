"""What the adapters that enforce guardrails share."""

from collections.abc import Mapping, Sequence

from msgspec import Struct


class Seat(Struct, frozen=True):
    """How an agent is about to be started, as far as that decides what it can enforce."""

    executable: str
    env: Mapping[str, str]
    args: Sequence[str]
    folder: str
