"""Each account's limits on disk, shared by every hook and supervisor on the machine."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from changeover.core.limits import Limits, Reading
from changeover.state.layout import Layout
from changeover.state.shared_files import change_shared, load_shared, take_in
from changeover.system.files import load_document, save_document


class _Change(Struct, frozen=True, kw_only=True):
    """One change to an account's limits. It is a value, so that it can wait on disk.

    `fastpath.state` writes the first three fields by name.
    """

    reading: Reading | None = None
    read_at: float = 0
    recovered_percent: float = 0
    mark: str | None = None
    marked_windows: Sequence[str] = ()
    tells_refusals: bool = False
    asked_at: float | None = None
    dismissed_at: float | None = None
    foreign_until: float | None = None

    def applied_to(self, limits: Limits) -> Limits:
        if self.reading:
            return limits.after(self.reading, self.recovered_percent, self.read_at)
        if self.mark:
            return limits.marked(self.marked_windows, self.mark)
        if self.tells_refusals:
            return limits.with_refusals_told()
        if self.dismissed_at is not None:
            return replace(limits, refusals=[], dismissed_at=self.dismissed_at)
        if self.foreign_until is not None:
            return replace(limits, foreign_until=max(limits.foreign_until, self.foreign_until))
        return limits if self.asked_at is None else replace(limits, asked_at=self.asked_at)


class Ledger:
    def __init__(self, layout: Layout, recovered_percent: float) -> None:
        self._layout = layout
        self._recovered_percent = recovered_percent

    def load(self, account: str) -> Limits:
        return load_shared(self._layout.limits_file(account), Limits, _Change)

    def record(self, account: str, reading: Reading, now: float) -> Limits:
        change = _Change(reading=reading, read_at=now, recovered_percent=self._recovered_percent)
        return self._change(account, change)[1]

    def take_in(self, account: str) -> None:
        """Store the reading that the fast path has left, so that the window's trail gains a point."""
        take_in(self._layout.limits_file(account), Limits, _Change)

    def note_asked(self, account: str, now: float) -> Limits:
        """Note that the agent's CLI is being asked for its usage."""
        return self._change(account, _Change(asked_at=now))[1]

    def dismiss_refusals(self, account: str, now: float) -> Limits:
        """Drop every refusal up to `now`, also those that are read from a transcript later."""
        return self._change(account, _Change(dismissed_at=now))[1]

    def disown(self, account: str, reading: Reading) -> None:
        """Keep `reading` out of the account's limits. It ends a session that another account paid for."""
        times = [*reading.outcome_times, *(window.seen_at for window in reading.windows)]
        times += [reading.credits.at] if reading.credits else []
        self._change(account, _Change(foreign_until=max(times, default=0)))

    def note_payer(self, agent: str, session_id: str, account: str) -> None:
        """A local model, or one with its own key, leaves its sessions among those of the vendor's login."""
        save_document(self._layout.payer_file(agent, session_id), {"account": account})

    def payer(self, agent: str, session_id: str) -> str | None:
        """The account that a run launched the session on."""
        path = self._layout.payer_file(agent, session_id)
        return load_document(path, lambda fields: str(fields["account"]))

    def mark(self, account: str, names: Sequence[str], mark: str) -> bool:
        """Put `mark` on the named windows, and return whether it was new."""
        return self._claim(account, _Change(mark=mark, marked_windows=names))

    def mark_refusals(self, account: str) -> bool:
        """Note that the user is being told of them, and return whether one is news."""
        return self._claim(account, _Change(tells_refusals=True))

    def _claim(self, account: str, change: _Change) -> bool:
        """Of several processes that make the same change, only one gets True, unless the lock is stuck."""
        before, after = self._change(account, change)
        return [*after.windows, *after.refusals] != [*before.windows, *before.refusals]

    def _change(self, account: str, change: _Change) -> tuple[Limits, Limits]:
        return change_shared(self._layout.limits_file(account), Limits, change)
