"""The part of the config that hooks need, as plain values that can be stored with a run."""

from collections.abc import Sequence

from msgspec import Struct

from changeover.core.decisions import Rules, Standing
from changeover.core.models import Model
from changeover.state.layout import Layout
from changeover.state.ledger import Ledger


class Settings(Struct, frozen=True, kw_only=True):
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
            is_reset_guessed=limits.is_reset_guessed(model.model_id),
            may_pay=limits.may_pay(now, model.model_id),
        )
