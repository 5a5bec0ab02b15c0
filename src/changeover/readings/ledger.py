"""Each account's limits on disk, shared by every hook and supervisor on the machine."""

from __future__ import annotations

from changeover.readings.limits import Limits
from changeover.storage.files import load_document, save_document
from changeover.storage.locks import Lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from changeover.readings.limits import Reading
    from changeover.storage.layout import Layout


class Ledger:
    def __init__(self, layout: Layout, recovered_percent: float) -> None:
        self._layout = layout
        self._recovered_percent = recovered_percent

    def load(self, account: str) -> Limits:
        try:
            return load_document(self._layout.limits_file(account), Limits.from_json) or Limits()
        except OSError:
            return Limits()  # unknown, which switches nothing. The next write reports the fault

    def record(self, account: str, reading: Reading, now: float) -> Limits:
        return self.update(account, lambda limits: limits.after(reading, self._recovered_percent, now))

    def note_payer(self, agent: str, session_id: str, account: str) -> None:
        """A local model, or one with its own key, leaves its sessions among those of the vendor's login."""
        save_document(self._layout.payer_file(agent, session_id), {"account": account})

    def payer(self, agent: str, session_id: str) -> str | None:
        """The account that a run launched the session on."""
        path = self._layout.payer_file(agent, session_id)
        return load_document(path, lambda fields: str(fields["account"]))

    def mark(self, account: str, names: Sequence[str], mark: str) -> bool:
        """Put `mark` on the named windows, and return whether it was new."""
        return self._claim(account, lambda limits: limits.marked(names, mark))

    def mark_refusals(self, account: str) -> bool:
        """Note that the user is being told of them, and return whether one is news."""
        return self._claim(account, Limits.with_refusals_told)

    def _claim(self, account: str, change: Callable[[Limits], Limits]) -> bool:
        """Of several processes that make the same change, only one gets True."""
        with Lock(self._layout.limits_file(account)):
            known = self.load(account)
            changed = change(known)
            is_new = [*changed.windows, *changed.refusals] != [*known.windows, *known.refusals]
            if is_new:
                save_document(self._layout.limits_file(account), vars(changed))
            return is_new

    def update(self, account: str, change: Callable[[Limits], Limits]) -> Limits:
        known = self.load(account)
        if change(known) == known:
            return known
        with Lock(self._layout.limits_file(account)):
            changed = change(self.load(account))
            save_document(self._layout.limits_file(account), vars(changed))
            return changed
