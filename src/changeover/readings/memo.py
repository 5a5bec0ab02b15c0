"""What hooks remember about one session from one call to the next."""

from __future__ import annotations

from changeover.readings.stored import checked
from changeover.record import Record
from changeover.storage.files import load_document, save_document
from changeover.storage.locks import Lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from changeover.storage.layout import Layout


class Memo(Record):
    compacts_at: int | None = None
    """From the status line, which knows more than the transcript."""
    stated: Sequence[int | None] = (None, None)
    """`[fill, floor]` from the status line of an agent whose sessions have no token counts."""
    status_windows: Sequence[Sequence[float | None]] = ()
    """The limits in the last status line. An idle session repeats them, which is no new reading."""
    fills: Sequence[Sequence[float]] = ()
    """`[time, fill]` at the end of recent turns, for the plot."""
    background: Sequence[str] = ()
    """Subagents and background tasks that are running."""
    read_only: bool | None = None
    floor: Sequence[int] = ()
    """`[compactions, fill]` as first seen, where the session itself does not show its floor."""
    told_band: str | None = None
    unheard: Mapping[str, str] = {}
    """Context from events whose agent drops it, by the kind of event."""
    heartbeats: int = 0
    """Prompts that have passed while a switch was delayed."""


def load_memo(layout: Layout, agent: str, session_id: str) -> Memo:
    try:
        return load_document(layout.memo_file(agent, session_id), lambda f: checked(Memo(**f))) or Memo()
    except OSError:
        return Memo()  # no switch should fail for want of it. The next write reports the fault


def update_memo(layout: Layout, agent: str, session_id: str, **changes: Any) -> Memo:
    """Change some fields, keeping what a hook running at the same moment did to the others."""
    return _update(layout, agent, session_id, lambda memo: memo.replace(**changes))


def note_subagent(layout: Layout, agent: str, session_id: str, name: str, *, is_running: bool) -> None:
    """Subagents start and end together, so the list is read under the lock too."""

    def change(memo: Memo) -> Memo:
        others = [other for other in memo.background if other != name]
        return memo.replace(background=[*others, name] if is_running else others)

    _update(layout, agent, session_id, change)


def _update(layout: Layout, agent: str, session_id: str, change: Callable[[Memo], Memo]) -> Memo:
    path = layout.memo_file(agent, session_id)
    with Lock(path):
        memo = change(load_memo(layout, agent, session_id))
        save_document(path, vars(memo))
        return memo
