"""What hooks remember about one session from one call to the next. The fast path reads and writes it too."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from changeover.core.gauge import ChosenCompaction
from changeover.state.layout import Layout
from changeover.state.shared_files import change_shared, load_shared


class Memo(Struct, frozen=True, kw_only=True):
    compacts_at: int | None = None
    """From the status line, which knows more than the transcript."""
    assumed_compacts_at: int | None = None
    """From the transcript, or 0 if that does not tell. It is kept for the fast path's prompts."""
    chosen_compaction: ChosenCompaction | None = None
    """The user's settings as the session's agent was started with them."""
    model_id: str | None = None
    """The model that the session uses, which the user can change from within."""
    stated: Sequence[int | None] = (None, None)
    """`[fill, floor]` from the status line, while the session itself shows no token counts."""
    status_windows: Sequence[Sequence[float | None]] = ()
    """The limits in the last status line. An idle session repeats them, which is no new reading."""
    fills: Sequence[Sequence[float]] = ()
    """`[time, fill]` at the end of recent turns, for the plot."""
    background: Sequence[str] = ()
    """Subagents and background tasks that are running."""
    read_only: bool | None = None
    floor: Sequence[int] = ()
    """`[compactions, fill]` as first seen, where the session itself does not show its floor."""
    first_fill: int | None = None
    """The floor, kept for the fast path, which does not look for it in a session's earlier files."""
    told_band: str | None = None
    unheard: Mapping[str, str] = {}
    """Context from events whose agent drops it, by the kind of event."""
    heartbeats: int = 0
    """Prompts that have passed while a switch was delayed."""


class _Change(Struct, frozen=True, kw_only=True):
    """One change to a memo. It is a value, so that it can wait on disk for a busy lock."""

    fields: Mapping[str, Any] = {}
    subagent: str | None = None
    is_running: bool = False

    def applied_to(self, memo: Memo) -> Memo:
        if self.subagent is None:
            # A change that has waited on disk holds plain values.
            return convert(to_builtins(memo) | to_builtins(self.fields), Memo)
        others = [other for other in memo.background if other != self.subagent]
        return replace(memo, background=[*others, self.subagent] if self.is_running else others)


def load_memo(layout: Layout, agent: str, session_id: str) -> Memo:
    return load_shared(layout.memo_file(agent, session_id), Memo, _Change)


def update_memo(layout: Layout, agent: str, session_id: str, **changes: Any) -> Memo:
    """Change some fields, keeping what a hook running at the same moment did to the others."""
    return change_shared(layout.memo_file(agent, session_id), Memo, _Change(fields=changes))[1]


def note_subagent(layout: Layout, agent: str, session_id: str, name: str, *, is_running: bool) -> None:
    """Subagents start and end together, so each changes only its own entry in the list."""
    change_shared(layout.memo_file(agent, session_id), Memo, _Change(subagent=name, is_running=is_running))
