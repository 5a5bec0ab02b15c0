"""What hooks remember about one session from one call to the next."""

from __future__ import annotations

from changeover.record import Record
from changeover.storage.files import load_document, save_document
from changeover.storage.locks import Lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from changeover.storage.layout import Layout


class Memo(Record):
    compacts_at: int | None = None
    """From the status line, which knows more than the transcript."""
    status_windows: Sequence[Sequence[float | None]] = ()
    """The limits in the last status line. An idle session repeats them, which is no new reading."""
    fills: Sequence[Sequence[float]] = ()
    """`[time, fill]` at the end of recent turns, for the plot."""
    background: Sequence[str] = ()
    """Subagents and background tasks that are running."""
    read_only: bool | None = None
    told_band: str | None = None
    told_refusal: float | None = None
    heartbeats: int = 0
    """Prompts that have passed while a switch was delayed."""


def load_memo(layout: Layout, agent: str, session_id: str) -> Memo:
    return load_document(layout.memo_file(agent, session_id), lambda fields: Memo(**fields)) or Memo()


def update_memo(layout: Layout, agent: str, session_id: str, **changes: Any) -> Memo:
    """Change some fields, keeping what a hook running at the same moment did to the others."""
    path = layout.memo_file(agent, session_id)
    with Lock(path):
        memo = load_memo(layout, agent, session_id).replace(**changes)
        save_document(path, vars(memo))
        return memo
