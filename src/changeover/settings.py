"""The part of the config that hooks need, as plain values that load without a YAML parser."""

from __future__ import annotations

import os

from changeover.models import Model
from changeover.policy import Rules, Standing
from changeover.readings.ledger import Ledger
from changeover.record import Record
from changeover.storage.layout import Layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def are_hooks_disabled() -> bool:
    return os.environ.get("CHANGEOVER_DISABLE", "").lower() not in ("", "0", "false")


class Settings(Record):
    layout: Layout
    rules: Rules
    chain: Sequence[Model]
    """Those that can be launched, without their secrets."""
    bands: Sequence[int]
    memory_files: Sequence[str]
    memory_budget_tokens: int

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.layout, self.rules.recovered_percent)

    def standing(self, model: Model, now: float, *, available: bool = True) -> Standing:
        limits = self.ledger.load(model.account)
        return Standing(
            name=model.name,
            available=available,
            windows=limits.open_windows(now, model.model_id),
            refused_until=limits.refused_until(now, model.model_id),
        )
