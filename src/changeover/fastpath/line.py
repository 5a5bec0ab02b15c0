"""Draws the status line, and writes figures and times as every line that we show does."""

from __future__ import annotations

import os
import time

from changeover.fastpath.gauge import band_rank, percent_to_compaction, working_tokens
from changeover.fastpath.windows import DAY, binds, expires_at, label, runs_out_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.fastpath.values import Json

_RED, _YELLOW, _RESET = "\x1b[31m", "\x1b[33m", "\x1b[0m"
_FULL_DETAIL = 4
# The agent indents the line, and the band's symbol is two cells wide.
_MARGIN_COLUMNS = 5


def tokens(count: int) -> str:
    if count >= 999_500:
        return f"{count / 1e6:.1f}M"
    return f"{round(count / 1000)}K" if count >= 1000 else str(count)


def working_set(count: int) -> str:
    """Always in thousands, because a bare number would read as a count of agents."""
    return f"{tokens(count) if count >= 1000 else '<1K'} working set"


def percent(used: float) -> str:
    """Rounded down, so that 100% means spent."""
    return f"{int(used)}%"


def clock_time(moment: float, now: float) -> str:
    """Local time, with as much of the date as it takes."""
    distance = abs(moment - now)
    form = "%H:%M" if distance < 0.75 * DAY else "%a %H:%M" if distance < 6 * DAY else "%b %d %H:%M"
    return time.strftime(form, time.localtime(moment))


def pace(window: Json, now: float) -> str | None:
    """Whether the present pace lasts until the reset. None while it is too early, or too late, to say."""
    empty_at = runs_out_at(window, now)
    if empty_at is None or window["used_percent"] >= 100:
        return None
    return "lasts" if empty_at >= expires_at(window) else f"runs out {clock_time(empty_at, now)}"


def draw(gauge: Json, windows: list[Json], display: Json, now: float) -> str:
    """Return the most detailed line that fits. `display` is a `Display` of `hooks/plan.py`."""
    plain, columns = bool(os.environ.get("NO_COLOR")), _columns()
    binding = [window for window in windows if binds(window, display["model_id"])]
    fullest = sorted(binding, key=lambda window: -window["used_percent"])[:1]
    # Another model's own limit is shown once it is near.
    windows = [w for w in windows if w in binding or w["used_percent"] >= display["yellow_percent"]]
    for detail in range(_FULL_DETAIL, -1, -1):
        parts = [(part, "") for part in _context_parts(gauge, display, detail, named=plain)]
        if display["refused_until"]:
            # A refusal can come with no figures, and then the windows are from before it.
            state = "refused" if fullest and fullest[0]["used_percent"] < 100 else "spent"
            state += ", next try" if display["is_retry"] else " ↻"
            parts.append((f"{state} {clock_time(display['refused_until'], now)}", _RED))
        for window in windows if detail else fullest:
            is_reset_shown = _resets_with_refusal(window, display)
            its_detail = 0 if is_reset_shown else detail if window in fullest else detail - 1
            shown = _window_part(window, now, its_detail)
            parts.append((shown, _colour(window["used_percent"], display)))
        if display["next"] and detail:
            parts.append((f"next: {display['next']}" if detail > 1 else f"→ {display['next']}", ""))
        if len(" · ".join(part for part, _ in parts)) <= columns - _MARGIN_COLUMNS:
            break
    return " · ".join(f"{colour}{part}{_RESET}" if colour and not plain else part for part, colour in parts)


def _context_parts(gauge: Json, display: Json, detail: int, *, named: bool) -> list[str]:
    working = working_tokens(gauge["fill"], gauge["floor"])
    if working is None:
        parts = ["⚪ context unknown" if detail > 1 else "⚪ ?"]
    else:
        rank = band_rank(working, display["band_edges"], gauge["floor"], gauge["compacts_at"])
        name, symbol = display["bands"][rank]
        band = f"{symbol} {name}" if named and detail > 1 else symbol
        parts = [f"{band} {working_set(working) if detail > 2 else tokens(working)}"]
    nearness = percent_to_compaction(gauge["fill"], gauge["compacts_at"])
    if nearness is not None and detail > 1:
        parts.append(f"{nearness}% {'to compaction' if detail > 2 else 'full'}")
    return parts


def _resets_with_refusal(window: Json, display: Json) -> bool:
    until, resets_at = display["refused_until"], window["resets_at"]
    return bool(until and resets_at and not display["is_retry"] and abs(resets_at - until) < 60)


def _window_part(window: Json, now: float, detail: int) -> str:
    part = f"{label(window)} {percent(window['used_percent'])}"
    if window["resets_at"] is None or detail < 1:
        return part
    part += f" ↻ {clock_time(window['resets_at'], now)}"
    outlook = pace(window, now) if detail > 2 else None
    return f"{part} ({outlook})" if outlook else part


def _colour(used: float, display: Json) -> str:
    return _RED if used >= display["red_percent"] else _YELLOW if used >= display["yellow_percent"] else ""


def _columns() -> int:
    given = os.environ.get("COLUMNS", "")
    if given.isdecimal() and int(given):
        return int(given)
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.get_terminal_size(terminal.fileno()).columns or 200
    except OSError:
        return 200
